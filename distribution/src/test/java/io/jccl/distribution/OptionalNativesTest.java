package io.jccl.distribution;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardCopyOption.COPY_ATTRIBUTES;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Runs the build's own scripts in a mock checkout, where each compiler and Maven is a script. */
class OptionalNativesTest {
  @TempDir Path root;

  @ParameterizedTest
  @CsvSource({
    "libjniIbVerbs.so, true, true",
    "libjcclcuda.so, true, true",
    "libjcclcuda.so, false, false",
    "libjcclcuda.so libjniIbVerbs.so, true, false"
  })
  void theCommandRebuildsOnlyForAMissingNativeThatCanNowBeBuilt(
      String built, boolean hasVerbsHeaders, boolean rebuilds) throws Exception {
    copy("bin/jccl");
    copy("javacpp-presets/optional-natives.sh");
    write("pom.xml", "");
    write("tools/target/jccl-tools.jar", "");
    for (String library : built.split(" ")) {
      write("javacpp-presets/target/classes/io/jccl/presets/linux-x86_64/" + library, "");
    }
    write("bin/nvcc", "true");
    write("bin/g++", Boolean.toString(hasVerbsHeaders));
    write("bin/mvn", "echo Maven ran");
    write("bin/java", "echo Java ran");

    String output = run("bin/jccl --version");

    assertThat(output).contains("Java ran");
    assertThat(output.contains("Maven ran")).as(output).isEqualTo(rebuilds);
  }

  @Test
  void aBuildWithoutNvccSaysThatItLeavesOutGpus() throws Exception {
    copy("javacpp-presets/build-device");
    // The real search would find an nvcc in CUDA's default folder.
    write("javacpp-presets/optional-natives.sh", "find_nvcc() { false; }");

    assertThat(run("javacpp-presets/build-device cuda libjcclcuda.so"))
        .contains("This build leaves out GPUs");
  }

  private Path withFolder(String file) throws IOException {
    Files.createDirectories(root.resolve(file).getParent());
    return root.resolve(file);
  }

  private void copy(String file) throws IOException {
    Files.copy(Path.of("..", file), withFolder(file), COPY_ATTRIBUTES);
  }

  private void write(String file, String command) throws IOException {
    Path script = Files.writeString(withFolder(file), "#!/bin/sh\n" + command + "\n");
    Files.setPosixFilePermissions(script, PosixFilePermissions.fromString("rwx------"));
  }

  private String run(String command) throws Exception {
    var builder = new ProcessBuilder("bash", "-c", command).directory(root.toFile());
    builder.environment().put("PATH", root.resolve("bin") + ":" + System.getenv("PATH"));
    builder.environment().put("JAVA_HOME", root.toString());
    Process process = builder.redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as(output).isZero();
    return output;
  }
}
