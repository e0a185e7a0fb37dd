package io.jccl.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;

/** Runs {@code bin/jccl demo} as a user does, from another folder. */
class DemoIT {
  private static final Pattern LAST_LINE =
      Pattern.compile("accuracy (\\d\\.\\d{3}) on 360 held-out rows; 2 replicas identical");

  @Test
  void learnsTheDigitsWithIdenticalReplicas(@TempDir Path folder) throws Exception {
    assertLearnsOver("SHM", folder);
  }

  @Test
  @EnabledIfSystemProperty(named = "jccl.test.long", matches = "true")
  void learnsThemOverTcpToo(@TempDir Path folder) throws Exception {
    assertLearnsOver("Socket", folder, "--conf=spark.mccl.shm.disable=1");
  }

  private static void assertLearnsOver(String transport, Path folder, String... flags)
      throws Exception {
    Path start = Files.createDirectory(folder.resolve("any folder"));
    Path temporary = Files.createDirectory(folder.resolve("tmp"));
    Path out = folder.resolve("out");
    Path err = folder.resolve("err");
    List<String> command =
        new ArrayList<>(List.of(Path.of("../bin/jccl").toRealPath().toString(), "demo"));
    command.addAll(List.of(flags));
    var builder =
        new ProcessBuilder(command)
            .directory(start.toFile())
            .redirectOutput(out.toFile())
            .redirectError(err.toFile());
    builder.environment().put("TMPDIR", temporary.toString());
    Process demo = builder.start();
    try {
      int status = demo.waitFor();
      assertThat(status).as("%s", Files.readString(err)).isZero();
    } finally {
      demo.destroy();
    }

    List<String> lines = Files.readAllLines(out);
    assertThat(lines).hasSize(2);
    assertThat(lines.get(0)).contains("1437 rows", "over " + transport + " with", "kernels");
    Matcher last = LAST_LINE.matcher(lines.get(1));
    assertThat(last.matches()).as(lines.get(1)).isTrue();
    assertThat(Double.parseDouble(last.group(1))).isGreaterThanOrEqualTo(0.95);
    assertThat(err).content().contains("epoch 1/20", "epoch 20/20").doesNotContain("Building JCCL");
    assertThat(start).isEmptyDirectory();
    assertThat(temporary).isEmptyDirectory();
  }
}
