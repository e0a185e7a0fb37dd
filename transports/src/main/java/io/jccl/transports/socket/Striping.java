package io.jccl.transports.socket;

import io.jccl.spi.TransportContext;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Consumer;

/** How many helper threads a {@link StripedLink} has, and how many sockets each of them serves. */
record Striping(int threads, int socketsPerThread) {
  static final Striping NONE = new Striping(0, 1);

  private static final int MAX_SOCKETS = 64;

  /**
   * Takes the counts from the settings, or else from the vendor of the interface whose sysfs folder
   * is {@code nic}.
   */
  static Striping of(TransportContext context, Path nic, Consumer<String> warn) {
    Striping usual = vendorDefaultFor(nic);
    int threads = context.setting("MCCL_SOCKET_NTHREADS", Integer.class).orElse(usual.threads());
    Optional<Integer> givenSockets = context.setting("MCCL_NSOCKS_PERTHREAD", Integer.class);
    if (threads == 0) {
      if (givenSockets.orElse(1) > 1) {
        warn.accept("MCCL_NSOCKS_PERTHREAD does nothing without MCCL_SOCKET_NTHREADS");
      }
      return NONE;
    }
    int each = givenSockets.orElse(usual.socketsPerThread());
    if ((long) threads * each > MAX_SOCKETS) {
      warn.accept(
          "MCCL_SOCKET_NTHREADS times MCCL_NSOCKS_PERTHREAD is over %s, so each thread gets %s sockets"
              .formatted(MAX_SOCKETS, MAX_SOCKETS / threads));
      each = MAX_SOCKETS / threads;
    }
    return new Striping(threads, each);
  }

  /** Some clouds limit the rate of one connection, so their interfaces get several by default. */
  private static Striping vendorDefaultFor(Path nic) {
    try {
      return switch (Files.readString(nic.resolve("device/vendor")).strip()) {
        case "0x1d0f" -> new Striping(2, 8); // AWS
        case "0x1ae0" -> new Striping(4, 1); // Google
        default -> NONE;
      };
    } catch (IOException virtualInterface) {
      return NONE;
    }
  }

  int sockets() {
    return threads * socketsPerThread;
  }
}
