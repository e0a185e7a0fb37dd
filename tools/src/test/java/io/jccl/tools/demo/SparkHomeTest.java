package io.jccl.tools.demo;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SparkHomeTest {
  @Test
  void passesValuesAsTheyAreAndLeavesTheCheckoutAlone(@TempDir Path checkout) throws IOException {
    List<Path> files =
        List.of(
                "examples/target/spark-jars/a.jar",
                "examples/target/application-jars/b.jar",
                "examples/target/jccl-examples.jar",
                "data/_digits [1].csv.GZ",
                "demo/target/jccl-demo.jar",
                "pom.xml")
            .stream()
            .map(checkout::resolve)
            .toList();
    for (Path file : files) {
      Files.createDirectories(file.getParent());
      Files.createFile(file);
    }
    SparkHome home = SparkHome.create(new DemoFiles(checkout, Framework.DL4J));
    try {
      assertThat(
              home.submit(
                      "Main",
                      List.of(home.link(files.get(3))),
                      Map.of("spark.app.name", "a $b 'c'"))
                  .command())
          .containsSequence("--conf", "spark.app.name=a $b 'c'")
          .endsWith("data.gz")
          .noneMatch(argument -> argument.contains(checkout.toString()));
      Path unpacked = Files.createDirectories(home.folder().resolve("tmp/natives.jar/linux"));
      Path log = Files.createFile(home.folder().resolve("spark.log"));
      home.keepOnlyLogs();
      assertThat(unpacked).doesNotExist();
      assertThat(log).exists();
    } finally {
      home.delete();
    }
    assertThat(home.folder()).doesNotExist();
    assertThat(files).allMatch(Files::exists);
  }
}
