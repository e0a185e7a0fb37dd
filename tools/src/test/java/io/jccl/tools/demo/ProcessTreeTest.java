package io.jccl.tools.demo;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ProcessTreeTest {
  private static boolean run(String script, Path folder, Duration limit) throws Exception {
    var builder = new ProcessBuilder("sh", "-c", script).directory(folder.toFile());
    return ProcessTree.run(builder, limit, () -> {}) == 0;
  }

  @Test
  void tellsSuccessFromFailure(@TempDir Path folder) throws Exception {
    assertThat(run("exit 0", folder, Duration.ofMinutes(1))).isTrue();
    assertThat(run("exit 3", folder, Duration.ofMinutes(1))).isFalse();
  }

  @Test
  void endsTheChildrenTooWhenTimeIsUp(@TempDir Path folder) throws Exception {
    assertThat(run("sleep 600 & echo $! > child; wait", folder, Duration.ofSeconds(1))).isFalse();
    assertTheChildHasEnded(folder);
  }

  @Test
  void endsTheChildrenThatTheProcessLeftBehind(@TempDir Path folder) throws Exception {
    assertThat(run("sleep 60 & echo $! > child; sleep 1", folder, Duration.ofMinutes(1))).isTrue();
    assertTheChildHasEnded(folder);
  }

  private static void assertTheChildHasEnded(Path folder) throws Exception {
    long child = Long.parseLong(Files.readString(folder.resolve("child")).strip());
    // A dead process has no command, even while no parent has collected it.
    assertThat(ProcessHandle.of(child).flatMap(process -> process.info().command())).isEmpty();
  }
}
