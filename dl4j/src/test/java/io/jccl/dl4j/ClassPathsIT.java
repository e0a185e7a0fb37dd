package io.jccl.dl4j;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.presets.Posix;
import io.jccl.spark.LocalCluster;
import io.jccl.spark.internal.wire.ClassPathLayout;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.apache.spark.util.ChildFirstURLClassLoader;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The real jars, split between a loader for Spark's class path and its child for --jars. */
class ClassPathsIT {
  private static URL[] jars(String pattern, boolean matching) throws IOException {
    List<URL> urls = new ArrayList<>();
    for (String jar : LocalCluster.applicationJars()) {
      if (Pattern.compile(pattern).matcher(jar).find() == matching) {
        urls.add(Path.of(jar).toUri().toURL());
      }
    }
    return urls.toArray(URL[]::new);
  }

  /** Puts the jars that match on Spark's class path, and the others in --jars. */
  private static Optional<String> problemWith(String pattern, boolean userFirst)
      throws IOException {
    URL[] submitted = jars(pattern, false);
    try (var spark = new SparksClassPath(jars(pattern, true));
        var application =
            userFirst
                ? new ChildFirstURLClassLoader(submitted, spark)
                : new URLClassLoader(submitted, spark)) {
      return ClassPathLayout.problem(application);
    }
  }

  /** Has the given jars, and takes from this JVM only what is Spark's or the JDK's. */
  private static final class SparksClassPath extends URLClassLoader {
    SparksClassPath(URL[] jars) {
      super(jars, ClassLoader.getPlatformClassLoader());
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
      return name.matches("(org.apache|org.slf4j|scala)\\..*")
          ? ClassLoader.getSystemClassLoader().loadClass(name)
          : super.findClass(name);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "^$, false",
    "^$, true",
    "., false",
    "/org/, false",
    "/javacpp/, false",
    "jccl-spark-plugin, false",
    "jccl-spark-plugin, true"
  })
  void aLayoutThatWorksIsNotRefused(String onSparksClassPath, boolean userFirst)
      throws IOException {
    assertThat(problemWith(onSparksClassPath, userFirst)).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "/jccl-, false, jccl-dl4j.* cannot load .*deeplearning4j-nn",
    "/org/|jccl-dl4j, false, jccl-dl4j.* cannot load .*jccl-spark-plugin",
    "/org/deeplearning4j/, false, deeplearning4j-nn.* cannot load .*nd4j-api",
    "javacpp-[\\d.]+jar, false, javacpp.* cannot load",
    "/javacpp/|/org/(?!.*linux), false, cannot load .*nd4j-native-.*-linux",
    "/org/, true, takes JavaCPP from .*jccl-spark-plugin.* turn userClassPathFirst off"
  })
  void aLayoutThatCannotWorkIsExplainedByItsJars(
      String onSparksClassPath, boolean userFirst, String explanation) throws IOException {
    assertThat(problemWith(onSparksClassPath, userFirst).orElseThrow())
        .containsPattern(explanation)
        .contains("in --jars");
  }

  @Test
  void twoCopiesOfJcclLoadTheirNativeCodeThroughOneJavaCppAboveThem() throws Exception {
    var javaCpp = new SparksClassPath(jars("/javacpp/", true));
    for (int copy = 0; copy < 2; copy++) {
      try (var application = new URLClassLoader(jars("jccl-spark-plugin", true), javaCpp)) {
        Class<?> posix = application.loadClass(Posix.class.getName());
        posix.getMethod("requireLoaded").invoke(null);
        assertThat(posix.getMethod("errorText", int.class).invoke(null, 2))
            .isEqualTo(Posix.errorText(2));
      }
    }
  }
}
