package io.jccl.tools.perf;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/**
 * Finds out from Linux whether a thread of the JIT compiler is running. The JVM itself reports a
 * compilation only when it ends, which can take a second.
 */
final class JitThreads {
  private JitThreads() {}

  static boolean areCompiling() {
    try (Stream<Path> threads = Files.list(Path.of("/proc/self/task"))) {
      return threads.anyMatch(JitThreads::isCompiling);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static boolean isCompiling(Path thread) {
    try {
      return Files.readString(thread.resolve("stat")).contains(" CompilerThre) R ");
    } catch (IOException endedMeanwhile) {
      return false;
    }
  }
}
