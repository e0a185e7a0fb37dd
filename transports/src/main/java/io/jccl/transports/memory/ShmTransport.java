package io.jccl.transports.memory;

import io.jccl.internal.bootstrap.InternalPairing;
import io.jccl.internal.log.Descriptors;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.settings.Subsystem;
import io.jccl.presets.Posix;
import io.jccl.spi.Link;
import io.jccl.spi.Pairing;
import io.jccl.spi.Transport;
import java.io.IOException;
import java.nio.file.Path;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Links processes of one host through a {@link SharedFile}. If either fails, the pair moves on. */
public final class ShmTransport implements Transport {
  /** The communicator that last warned, for all its ranks in this process and all their links. */
  private static final AtomicReference<String> WARNED = new AtomicReference<>("");

  @Override
  public String name() {
    return "SHM";
  }

  @Override
  public int priority() {
    return 200;
  }

  @Override
  public @Nullable Link connect(Pairing given) throws IOException {
    InternalPairing pairing = (InternalPairing) given;
    if (!pairing.sameHost() || pairing.settings().get(SettingsTable.SHM_DISABLE)) {
      return null;
    }
    Path folder = Path.of(pairing.settings().get(SettingsTable.SHM_DIR));
    try (SharedFile file = new SharedFile(folder, pairing)) {
      if (file.open()) {
        return map(file, folder, pairing);
      }
      if (!file.obstacle().isEmpty()) {
        warn(
            pairing,
            "this process " + file.obstacle(),
            "run them as one user, with one tmpfs at JCCL_SHM_DIR");
      }
      return null;
    }
  }

  /** The lower rank goes first, so that only it finds the folder full. */
  private static @Nullable Link map(SharedFile file, Path folder, InternalPairing pairing)
      throws IOException {
    OptionalLong peerPid = file.pidOfPeerIfInReach();
    boolean lower = pairing.rank() < pairing.peer();
    if (!lower && !SharedFile.bothHold(pairing, true)) {
      return null;
    }
    long bytes = MemoryLinks.footprint(pairing);
    long address = Posix.reserveAndMap(file.descriptor(), bytes);
    if (address < 0) {
      warn(
          pairing,
          "a link needs %s bytes in %s, which has %s bytes free (%s)"
              .formatted(
                  bytes, folder, folder.toFile().getUsableSpace(), SharedFile.errorOf(address)),
          "enlarge it, name another tmpfs in JCCL_SHM_DIR, or lower MCCL_BUFFSIZE");
      SharedFile.bothHold(pairing, false);
      return null;
    }
    boolean linked = false;
    try {
      linked = (!lower || SharedFile.bothHold(pairing, true)) && SharedFile.bothHold(pairing, true);
    } finally {
      if (!linked) {
        Posix.unmap(address, bytes);
      }
    }
    if (!linked) {
      return null;
    }
    String mapped = "mapped %s bytes of %s with rank %s".formatted(bytes, folder, pairing.peer());
    pairing.log().info(Subsystem.SHM, mapped);
    return MemoryLinks.over(
        address,
        pairing,
        (outgoing, incoming) -> new ProcessLoans(outgoing, incoming, peerPid),
        () -> Posix.unmap(address, bytes));
  }

  private static void warn(InternalPairing pairing, String cause, String fix) {
    String communicator = pairing.controlPlane().communicatorId();
    if (!WARNED.getAndSet(communicator).equals(communicator)) {
      String text = cause + ", so ranks of this host use the network";
      pairing.warn(Descriptors.explain(cause) ? Descriptors.withRemedy(text) : text + "; " + fix);
    }
  }
}
