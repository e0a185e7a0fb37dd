package io.jccl.spark;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.ReduceOp;
import io.jccl.internal.gpu.driver.GpuBackend;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** On a made-up nvidia-smi, and the CPU stand-in for CUDA. */
class GpusIT {
  @TempDir Path folder;

  private Path script(String name, String body) throws IOException {
    Path file = Files.writeString(folder.resolve(name), "#!/bin/sh\n" + body + "\n");
    assertThat(file.toFile().setExecutable(true)).isTrue();
    return file;
  }

  /** Runs the discovery script as on a machine with three GPUs. */
  private Path discovery(String environment) throws IOException {
    script("nvidia-smi", "printf 'GPU-a\\nGPU-b\\nGPU-c\\n'");
    Path real = Path.of("../conf/find-gpus.sh").toAbsolutePath();
    return script(
        "discover",
        "env -u CUDA_VISIBLE_DEVICES PATH=\"%s:$PATH\" %s '%s'"
            .formatted(folder, environment, real));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ''                               | "0", "1", "2"
          CUDA_VISIBLE_DEVICES=2,0         | "0", "1"
          CUDA_VISIBLE_DEVICES=GPU-b       | "0"
          CUDA_VISIBLE_DEVICES=1,7,2       | "0"
          CUDA_VISIBLE_DEVICES=-1          | ''
          CUDA_VISIBLE_DEVICES=            | ''
          """)
  void theDiscoveryScriptNumbersGpusAsCudaDoes(String environment, String addresses)
      throws IOException {
    Process process = new ProcessBuilder(discovery(environment).toString()).start();
    assertThat(new String(process.getInputStream().readAllBytes(), UTF_8))
        .isEqualTo("{\"name\": \"gpu\", \"addresses\": [%s]}\n", addresses);
  }

  /** Returns the GPU that the rank used, the one that Spark gave it, and the ranks' sum. */
  private static String sumOnGpu(Communicator communicator) {
    int[] value = {communicator.rank()};
    try (Buffer buffer = communicator.gpu().allocate(ElementType.INT32, 1)) {
      Buffer.of(value).copyTo(buffer);
      communicator.allReduce(buffer, ReduceOp.SUM);
      buffer.copyTo(Buffer.of(value));
    }
    String given = TaskContext.get().resourcesJMap().get("gpu").addresses()[0];
    return communicator.gpu().index() + " " + given + " " + value[0];
  }

  @Test
  @Timeout(120)
  @EnabledIfSystemProperty(named = "jccl.test.long", matches = "true")
  void eachRankTakesItsTasksGpuAndHalvesShareOne() throws IOException {
    Path standIn = Path.of("../javacpp-presets/target/stand-in/libjcclstandin.so").toAbsolutePath();
    try (SparkSession spark =
        LocalCluster.builder("local-cluster[1,6,1024]")
            .config("spark.worker.resource.gpu.discoveryScript", discovery("").toString())
            .config("spark.worker.resource.gpu.amount", 2)
            .config("spark.executor.resource.gpu.amount", 2)
            .config("spark.task.resource.gpu.amount", 0.5)
            .config("spark.mccl.nthreads", 64)
            .config(
                "spark.executor.extraJavaOptions",
                "-D" + GpuBackend.LIBRARY_PROPERTY + "=" + standIn)
            .getOrCreate()) {
      assertThat(run(spark, 4, "120"))
          .containsExactlyInAnyOrder("0 0 6", "0 0 6", "1 1 6", "1 1 6");
      assertThatThrownBy(() -> run(spark, 5, "1"))
          .hasMessageContainingAll("4 task slots", "spark.task.resource.gpu.amount is 0.5");
      spark.conf().set("spark.jccl.gpu", 2);
      assertThat(run(spark, 2, "1")).allMatch(result -> result.matches("2 . 1"));
    }
  }

  private static List<String> run(SparkSession spark, int ranks, String slotTimeout) {
    return Jccl.on(spark.range(8))
        .ranks(ranks)
        .option("JCCL_SLOT_TIMEOUT", slotTimeout)
        .run((communicator, rows) -> sumOnGpu(communicator));
  }
}
