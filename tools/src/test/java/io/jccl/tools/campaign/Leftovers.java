package io.jccl.tools.campaign;

import io.jccl.internal.memory.Allocation;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Finds the threads, descriptors, segments and memory that this process has gained. */
final class Leftovers {
  /** This thread is no leak: the JDK starts it on first use, and keeps it. */
  private static final String JDK_TIMER = "thread CompletableFutureDelayScheduler";

  private final Set<String> before = Set.copyOf(resources());

  /** Threads and sockets end a moment after they are told to. */
  List<String> await() throws InterruptedException {
    for (int tries = 0; ; tries++) {
      List<String> gained = resources();
      gained.removeAll(before);
      gained.remove(JDK_TIMER);
      if (gained.isEmpty() || tries == 1_000) {
        return gained;
      }
      Thread.sleep(3);
    }
  }

  private static List<String> resources() {
    List<String> found = new ArrayList<>(List.of(Allocation.liveBytes() + " bytes off the heap"));
    Thread.getAllStackTraces().keySet().forEach(thread -> found.add("thread " + thread.getName()));
    for (File descriptor : new File("/proc/self/fd").listFiles()) {
      try {
        String target = Files.readSymbolicLink(descriptor.toPath()).toString();
        // The class loader and the random generator open their files late, and keep them.
        if (!target.endsWith(".jar") && !target.endsWith("random")) {
          found.add("descriptor " + descriptor.getName() + " " + target);
        }
      } catch (IOException closedMeanwhile) {
        // A descriptor may close after it was listed, as the listing's own one does.
      }
    }
    try (var maps = Files.lines(Path.of("/proc/self/maps"))) {
      maps.filter(line -> line.contains("/dev/shm")).forEach(found::add);
    } catch (IOException e) {
      throw new IllegalStateException(e);
    }
    return found;
  }
}
