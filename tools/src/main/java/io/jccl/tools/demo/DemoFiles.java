package io.jccl.tools.demo;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The paths of the demo's jars and data, in a built checkout or in the unpacked archive. */
record DemoFiles(Path home, Framework framework) {
  private boolean isCheckout() {
    return Files.exists(home.resolve("pom.xml"));
  }

  private Path builtBy(String module) {
    return home.resolve(isCheckout() ? module + "/target" : module);
  }

  private Path jarOf(String module) throws IOException {
    Path jar = builtBy(module).resolve("jccl-" + module + ".jar");
    if (!Files.exists(jar)) {
      throw new IOException(
          "%s is missing. Run bin/jccl demo, or mvn package, where the checkout is writable."
              .formatted(jar));
    }
    return jar;
  }

  Path digits() {
    return home.resolve("examples/data/digits.csv.gz");
  }

  Path sparkJars() {
    return builtBy("examples").resolve("spark-jars");
  }

  Path demoJar() throws IOException {
    return jarOf("demo");
  }

  /** Returns what spark-submit is to get as {@code --jars}. */
  List<Path> applicationJars() throws IOException {
    List<Path> jars = new ArrayList<>(List.of(jarOf("examples")));
    jars.addAll(filesIn(isCheckout() ? "examples/target/application-jars" : "jars"));
    if (framework == Framework.PYTORCH) {
      jars.add(jarOf("examples-pytorch"));
      jars.addAll(filesIn(isCheckout() ? "examples-pytorch/target/pytorch-jars" : "pytorch-jars"));
    }
    return jars;
  }

  private List<Path> filesIn(String folder) throws IOException {
    try (Stream<Path> files = Files.list(home.resolve(folder))) {
      return files.toList();
    }
  }
}
