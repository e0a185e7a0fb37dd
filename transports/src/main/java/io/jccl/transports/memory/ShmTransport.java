package io.jccl.transports.memory;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.jccl.internal.bootstrap.InternalPairing;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.settings.Subsystem;
import io.jccl.presets.Posix;
import io.jccl.spi.Link;
import io.jccl.spi.Pairing;
import io.jccl.spi.Transport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Links processes of one host through a file in {@code /dev/shm}. The lower rank makes it, and it
 * loses its name as soon as the higher has tried to map it. If either fails, the pair moves on.
 */
public final class ShmTransport implements Transport {
  private static final Path FOLDER = Path.of("/dev/shm");
  private static final byte[] YES = {1};
  private static final byte[] NO = {};

  @Override
  public String name() {
    return "SHM";
  }

  @Override
  public int priority() {
    return 200;
  }

  @Override
  public @Nullable Link connect(Pairing pairing) throws IOException {
    if (!pairing.sameHost()
        || ((InternalPairing) pairing).settings().get(SettingsTable.SHM_DISABLE)) {
      return null;
    }
    return pairing.rank() < pairing.peer() ? create(pairing) : attach(pairing);
  }

  private static @Nullable Link create(Pairing pairing) throws IOException {
    UUID name = UUID.randomUUID();
    long bytes = MemoryLinks.footprint(pairing);
    long address = Posix.createSegment(pathOf(name).toString(), bytes);
    if (address < 0) {
      pairing.warn(
          "a link needs %s bytes in %s (%s), so ranks of this host use the network; enlarge it, or lower MCCL_BUFFSIZE"
              .formatted(bytes, FOLDER, Posix.errorText((int) -address)));
      pairing.exchange(NO);
      return null;
    }
    boolean attached = false;
    try {
      pairing.exchange(name.toString().getBytes(UTF_8));
      attached = pairing.exchange(YES).length > 0;
    } finally {
      if (!attached) {
        Posix.unmap(address, bytes);
      }
      Files.deleteIfExists(pathOf(name));
    }
    return attached ? linkAt(address, pairing) : null;
  }

  private static @Nullable Link attach(Pairing pairing) throws IOException {
    byte[] offer = pairing.exchange(YES);
    if (offer.length == 0) {
      return null;
    }
    Path path = pathOf(UUID.fromString(new String(offer, UTF_8)));
    long address = Posix.attachSegment(path.toString(), MemoryLinks.footprint(pairing));
    if (address < 0) {
      pairing.warn(
          "another process of this host made a file in %s that this one cannot map (%s), so the two use the network"
              .formatted(FOLDER, Posix.errorText((int) -address)));
      pairing.exchange(NO);
      return null;
    }
    Link link = linkAt(address, pairing);
    try {
      // Both ends remove the name, so that one of them dying leaves nothing behind.
      Files.deleteIfExists(path);
      pairing.exchange(YES);
      return link;
    } catch (IOException | RuntimeException e) {
      link.close();
      throw e;
    }
  }

  private static Path pathOf(UUID name) {
    return FOLDER.resolve("jccl-" + name);
  }

  private static Link linkAt(long address, Pairing pairing) {
    long bytes = MemoryLinks.footprint(pairing);
    ((InternalPairing) pairing)
        .log()
        .info(
            Subsystem.SHM,
            "mapped %s bytes of %s with rank %s".formatted(bytes, FOLDER, pairing.peer()));
    return MemoryLinks.over(address, pairing, null, () -> Posix.unmap(address, bytes));
  }
}
