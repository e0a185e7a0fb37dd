package io.jccl.tools;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.jccl.internal.gpu.driver.GpuBackend;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The commands with no GPU, and with the CPU stand-in for CUDA. */
class DeviceCommandsTest {
  private final StringWriter out = new StringWriter();
  private final StringWriter err = new StringWriter();

  private int jccl(String arguments) {
    return Main.commandLine()
        .setOut(new PrintWriter(out, true))
        .setErr(new PrintWriter(err, true))
        .execute(arguments.split(" "));
  }

  private static void useStandIn() {
    Path library = Path.of("../javacpp-presets/target/stand-in/libjcclstandin.so");
    System.setProperty(GpuBackend.LIBRARY_PROPERTY, library.toAbsolutePath().toString());
  }

  @AfterEach
  void useCuda() {
    System.clearProperty(GpuBackend.LIBRARY_PROPERTY);
  }

  @Test
  void withNoGpuPerfSaysSoInOneSentence() {
    assumeTrue(GpuBackend.current().gpus().isEmpty(), "this machine has a GPU");
    assertThat(jccl("perf allreduce --ranks 2 --memory device")).isEqualTo(1);
    assertThat(err.toString()).startsWith("jccl: no CUDA GPU was found (").hasLineCount(1);
    assertThat(out.toString()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"allreduce --ranks 2, CUDA IPC", "sendrecv --ranks 2 --threads -z 1, peer access"})
  void perfAssignsTheGpusAndChecksItsResults(String arguments, String path) {
    useStandIn();
    assertThat(jccl("perf " + arguments + " --memory device --sizes 100K -n 2 --cold"))
        .as("%s", err)
        .isZero();
    assertThat(out.toString()).contains("device memory", "0 OK", "on GPU 0", "by " + path);
  }

  @Test
  void topoAndDoctorShowTheGpusAndTheirLinks() {
    useStandIn();
    assertThat(jccl("topo --path GPU0 GPU1")).isZero();
    assertThat(out.toString()).isEqualToIgnoringNewLines("NVL");
    jccl("doctor");
    assertThat(out.toString())
        .contains(
            "GPU 2 is CPU stand-in for CUDA",
            "JCCL's kernel runs on GPU 2",
            "GPU 0 reaches GPU 1 over NVLink",
            "GPU 1 reaches GPU 2 over PCI",
            "GPU 0 reaches GPU 2 only through host memory");
  }
}
