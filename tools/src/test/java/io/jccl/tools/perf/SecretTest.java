package io.jccl.tools.perf;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The two ways in which {@code jccl perf} hands the unique id to a rank. */
class SecretTest {
  private static final String ID = "jccl1:the-secret@127.0.0.1:7";

  /** A rank that gets the id, and exits with 0 only if no other user could have seen it. */
  public static void main(String[] arguments) throws Exception {
    assertThat(IdFile.await(Path.of(arguments[arguments.length - 1]), null)).isEqualTo(ID);
    for (String part : List.of("cmdline", "environ")) {
      assertThat(Path.of("/proc/self", part)).content(ISO_8859_1).doesNotContain("the-secret");
    }
  }

  @Test
  void aRanksProcessGetsItOutsideTheProcessList() throws IOException {
    CompletableFuture<Integer> status = new CompletableFuture<>();
    try (var processes = new RankProcesses(SecretTest.class.getName(), List.of())) {
      processes.start(1, ID, Map.of(), status::complete);
      assertThat(status.join()).isZero();
    }
  }

  @Test
  void onlyItsOwnerCanReadTheFile(@TempDir Path folder) throws IOException {
    IdFile.write(folder.resolve("id"), ID);
    assertThat(Files.getPosixFilePermissions(folder.resolve("id")))
        .isEqualTo(PosixFilePermissions.fromString("rw-------"));
  }
}
