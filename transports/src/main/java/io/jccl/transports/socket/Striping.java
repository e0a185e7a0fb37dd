package io.jccl.transports.socket;

import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Consumer;

/** How many helper threads a link has, and how many sockets each of them. */
record Striping(int threads, int socketsPerThread) {
  static final Striping NONE = new Striping(0, 1);

  private static final int MOST_SOCKETS = 64;

  /** {@code nic} is the interface's folder in sysfs. */
  static Striping of(Settings settings, Path nic, Consumer<String> warn) {
    Striping usual = usualFor(nic);
    int threads = settings.get(SettingsTable.SOCKET_NTHREADS).orElse(usual.threads());
    int each = settings.get(SettingsTable.NSOCKS_PERTHREAD).orElse(usual.socketsPerThread());
    if (threads == 0 && each > 1) {
      warn.accept("MCCL_NSOCKS_PERTHREAD does nothing without MCCL_SOCKET_NTHREADS");
      return NONE;
    }
    if ((long) threads * each > MOST_SOCKETS) {
      warn.accept(
          "MCCL_SOCKET_NTHREADS times MCCL_NSOCKS_PERTHREAD is over %s, so each thread gets %s sockets"
              .formatted(MOST_SOCKETS, MOST_SOCKETS / threads));
      each = MOST_SOCKETS / threads;
    }
    return new Striping(threads, each);
  }

  /** These clouds limit the rate of one connection. */
  private static Striping usualFor(Path nic) {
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
