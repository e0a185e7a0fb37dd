package io.jccl.tools.demo;

import java.nio.file.Files;
import java.nio.file.Path;

/** The paths of the demo's jars and data, in a built checkout or in the unpacked archive. */
record DemoFiles(
    Path sparkJars, Path applicationJars, Path examplesJar, Path demoJar, Path digits) {
  static DemoFiles in(Path home) {
    boolean isCheckout = Files.exists(home.resolve("pom.xml"));
    Path built = home.resolve(isCheckout ? "examples/target" : "examples");
    return new DemoFiles(
        built.resolve("spark-jars"),
        isCheckout ? built.resolve("application-jars") : home.resolve("jars"),
        built.resolve("jccl-examples.jar"),
        home.resolve(isCheckout ? "demo/target" : "demo").resolve("jccl-demo.jar"),
        home.resolve("examples/data/digits.csv.gz"));
  }
}
