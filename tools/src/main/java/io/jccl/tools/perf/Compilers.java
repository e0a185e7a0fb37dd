package io.jccl.tools.perf;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** The JIT's threads. The JVM tells of a compilation only when it ends, which can take a second. */
final class Compilers {
  private Compilers() {}

  static boolean areAtWork() {
    try (Stream<Path> threads = Files.list(Path.of("/proc/self/task"))) {
      return threads.anyMatch(Compilers::isCompiling);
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
