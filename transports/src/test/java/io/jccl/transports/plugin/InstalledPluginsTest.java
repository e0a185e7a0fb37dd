package io.jccl.transports.plugin;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.testing.Checks;
import io.jccl.testing.Ranks;
import io.jccl.transports.ForcedTransport;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Installs the example plugins as the manual says. A search path for libraries takes a process of
 * its own.
 */
class InstalledPluginsTest {
  private static final String JAVA_EXAMPLE = "../examples/plugins/java";
  private static final String CLASS_PATH = System.getProperty("java.class.path");

  @Tag("MCCL_NET_PLUGIN")
  @Test
  void librariesAreFoundInOrderAndAJavaTransportIsChosenLikeThem(@TempDir Path folder)
      throws IOException, InterruptedException {
    Files.copy(TestPlugin.EXAMPLE.file, folder.resolve("libmccl-net.so"));
    Files.copy(TestPlugin.STRICT.file, folder.resolve("libmccl-net-suffix.so"));
    Files.copy(TestPlugin.EXAMPLE.file, folder.resolve("both"));
    Files.copy(TestPlugin.STRICT.file, folder.resolve("libmccl-net-both.so"));
    compileJavaExample(folder);
    ProcessBuilder builder =
        new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-XX:TieredStopAtLevel=1",
            "-cp",
            String.join(":", CLASS_PATH, folder.toString(), JAVA_EXAMPLE),
            getClass().getName());
    builder.redirectErrorStream(true).environment().put("LD_LIBRARY_PATH", folder.toString());
    Process process = builder.start();
    try {
      String output = new String(process.getInputStream().readAllBytes(), UTF_8);
      assertThat(process.waitFor()).as(output).isZero();
    } finally {
      process.destroyForcibly();
    }
  }

  private static void compileJavaExample(Path folder) {
    String[] compiling = {
      "-Xlint:all,-path",
      "-Werror",
      "-proc:none",
      "-cp",
      CLASS_PATH,
      "-d",
      folder.toString(),
      JAVA_EXAMPLE + "/example/UnixTransport.java",
      JAVA_EXAMPLE + "/example/UnixLink.java"
    };
    assertThat(ToolProvider.getSystemJavaCompiler().run(null, null, null, compiling)).isZero();
  }

  /** This is how Spark loads {@code --jars} when JCCL itself is on the executor's class path. */
  @Test
  void theJavaExampleWorksFromAChildClassLoader(@TempDir Path folder) throws IOException {
    compileJavaExample(folder);
    URL[] jars = {folder.toUri().toURL(), Path.of(JAVA_EXAMPLE).toUri().toURL()};
    ClassLoader parent = Thread.currentThread().getContextClassLoader();
    try (URLClassLoader child = new URLClassLoader(jars, parent)) {
      Thread.currentThread().setContextClassLoader(child);
      for (String protocol : new String[] {"Simple", "LL128"}) {
        Ranks.run(
            3,
            options("MCCL_NET", "uNiX", "MCCL_PROTO", protocol),
            comm -> {
              Checks.assorted(comm, 0, 3, protocol.equals("Simple") ? 20_001 : 301);
              assertThat(comm.describe()).contains("over Unix with");
            });
      }
    } finally {
      Thread.currentThread().setContextClassLoader(parent);
    }
  }

  public static void main(String[] arguments) {
    assertTaken("Example");
    assertTaken("Strict", "MCCL_NET_PLUGIN", "suffix");
    assertTaken("Example", "MCCL_NET_PLUGIN", "both");
    // A name that fails does not lead to the default library.
    assertTaken("Unix", "MCCL_NET_PLUGIN", "absent");
    assertTaken("Socket", "MCCL_NET", "Socket");
  }

  private static Map<String, String> options(String... namesAndValues) {
    Map<String, String> options = ForcedTransport.SOCKET.options(namesAndValues);
    options.putAll(Map.of("HCCL_DETERMINISTIC", "true", "HCCL_EXEC_TIMEOUT", "60"));
    return options;
  }

  private static void assertTaken(String network, String... namesAndValues) {
    Ranks.run(
        2,
        options(namesAndValues),
        comm -> {
          comm.barrier();
          assertThat(comm.describe()).contains("over " + network + " with");
        });
  }
}
