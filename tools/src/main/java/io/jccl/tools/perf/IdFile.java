package io.jccl.tools.perf;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;

/** Carries the unique id between the ranks of a run, and keeps its secret off command lines. */
final class IdFile {
  static final Path STANDARD_INPUT = Path.of("-");

  private IdFile() {}

  /** Writes a file that only its owner can read, and that never appears half written. */
  static void write(Path file, String id) throws IOException {
    if (Files.exists(file)) {
      throw new IOException(file + " exists; remove it or name another file");
    }
    try {
      Path draft = Files.createTempFile(file.toAbsolutePath().getParent(), "jccl", ".tmp");
      Files.move(Files.writeString(draft, id + "\n"), file, StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      throw new IOException("cannot write " + file + ": " + e, e);
    }
  }

  static String await(Path file, Duration limit) throws IOException, InterruptedException {
    if (file.equals(STANDARD_INPUT)) {
      return String.valueOf(new BufferedReader(new InputStreamReader(System.in, UTF_8)).readLine());
    }
    long start = System.nanoTime();
    while (!Files.exists(file)) {
      if (System.nanoTime() - start > limit.toNanos()) {
        throw new IOException(
            "rank 0 did not write %s in %s s; HCCL_CONNECT_TIMEOUT sets the limit"
                .formatted(file, limit.toSeconds()));
      }
      Thread.sleep(50);
    }
    return Files.readString(file);
  }
}
