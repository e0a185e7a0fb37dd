package io.jccl.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.internal.log.Version;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.jar.JarFile;
import java.util.zip.ZipEntry;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What goes wrong before any rank runs. Each test starts its own context. */
class SetUpIT {
  private static SparkSession.Builder withPlugin(String master) throws IOException {
    return LocalCluster.on(master).config("spark.plugins", JcclPlugin.class.getName());
  }

  private static List<Integer> run(SparkSession spark, int ranks) {
    return Jccl.on(spark.range(4)).ranks(ranks).run((communicator, rows) -> communicator.rank());
  }

  @Test
  void bothWaysInGiveTheMissingPluginLine() throws IOException {
    String fix = "--conf spark.plugins=io.jccl.spark.JcclPlugin";
    withPlugin("local[2]").getOrCreate().stop();
    try (SparkSession spark = LocalCluster.on("local[2]").getOrCreate()) {
      assertThatThrownBy(() -> run(spark, 2)).hasMessageContaining(fix);
      assertThatThrownBy(() -> OwnStage.of(spark, 2, rank -> Jccl.communicator().rank()).collect())
          .hasMessageContaining(fix);
    }
  }

  @Test
  void aBadValueStopsTheContextFromStarting() {
    assertThatThrownBy(
            () -> withPlugin("local").config("spark.mccl.buffsize", "lots").getOrCreate())
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContainingAll("spark.mccl.buffsize", "lots");
  }

  @ParameterizedTest
  @CsvSource({"HCCL_ALGO, level1:rnig", "MCCL_BUFFSIZE, lots", "JCCL_PORT_RANGE, any"})
  void aBadValueForTheExecutorsEnvironmentStopsItToo(String name, String value) {
    assertThatThrownBy(
            () -> withPlugin("local").config("spark.executorEnv." + name, value).getOrCreate())
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContainingAll("spark.executorEnv", name, value);
  }

  @Test
  void aLocalMasterRunsAsManyRanksAsItHasSlots() throws IOException {
    try (SparkSession spark =
        withPlugin("local[2]").config("spark.executorEnv.HCCL_ALGO", "level1:ring").getOrCreate()) {
      assertThat(run(spark, 2)).containsExactly(0, 1);
      assertThatThrownBy(() -> run(spark, 3))
          .hasMessageContainingAll("3 ranks", "2 task slots", "local[N]");
      assertThatThrownBy(() -> run(spark, 0)).hasMessageContaining("at least 1, but is 0");
    }
  }

  @Test
  void refusesDynamicAllocation() throws IOException {
    try (SparkSession spark =
        withPlugin("local-cluster[1,1,1024]")
            .config("spark.dynamicAllocation.enabled", true)
            .getOrCreate()) {
      assertRefusedBeforeAnyJob(spark, "--conf spark.dynamicAllocation.enabled=false");
    }
  }

  @Test
  void doesNotWaitForExecutorsThatTheConfigurationRulesOut() throws IOException {
    try (SparkSession spark =
        withPlugin("local-cluster[1,4,1024]").config("spark.cores.max", 1).getOrCreate()) {
      assertThatThrownBy(() -> run(spark, 2)).hasMessageContaining("raise spark.cores.max");
    }
  }

  /** Its shuffle would be a job of its own, were the data touched. */
  private static void assertRefusedBeforeAnyJob(SparkSession spark, String... parts) {
    Runner<Long> runner =
        Jccl.on(spark.range(9).repartition(3)).ranks(1).option("JCCL_SLOT_TIMEOUT", "120");
    assertThatThrownBy(() -> runner.run((communicator, rows) -> 0))
        .isInstanceOf(IllegalStateException.class)
        .hasMessageContainingAll(parts);
    assertThat(spark.sparkContext().dagScheduler().numTotalJobs()).isZero();
  }

  @Test
  @EnabledIfSystemProperty(named = "jccl.test.long", matches = "true")
  void refusesExecutorsThatLackThePluginsJar() throws IOException {
    try (SparkSession spark =
        LocalCluster.builder("local-cluster[1,1,1024]").config("spark.jars", "").getOrCreate()) {
      assertRefusedBeforeAnyJob(spark, "cannot load JCCL's plugin", "--jars", "Executor ");
    }
  }

  @Test
  @EnabledIfSystemProperty(named = "jccl.test.long", matches = "true")
  void bothWaysInRefuseExecutorsWithAnotherVersion(@TempDir Path older) throws IOException {
    Files.writeString(
        Files.createDirectories(older.resolve("io/jccl")).resolve("version.txt"), "0.0.1");
    String both = "driver has JCCL " + Version.TEXT + ", but executor 0 has JCCL 0.0.1";
    try (SparkSession spark =
        LocalCluster.builder("local-cluster[1,1,1024]")
            .config("spark.executor.extraClassPath", older.toString())
            .getOrCreate()) {
      assertRefusedBeforeAnyJob(spark, both, "spark.executor.extraClassPath");
      assertThatThrownBy(() -> OwnStage.of(spark, 1, rank -> Jccl.communicator().rank()).collect())
          .hasMessageContaining(both);
    }
  }

  @Test
  void aCommunicatorNeedsABarrierTask() {
    assertThatThrownBy(Jccl::communicator).hasMessageContaining("rdd.barrier()");
  }

  @Test
  void theJarHoldsNoClassThatCouldClashWithSparks() throws Exception {
    File location =
        new File(Jccl.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    try (JarFile jar = new JarFile(location)) {
      assertThat(jar.stream().map(ZipEntry::getName).filter(name -> name.endsWith(".class")))
          .isNotEmpty()
          .allMatch(name -> name.startsWith("io/jccl/") || name.startsWith("org/bytedeco/"));
      assertThat(jar.stream().map(ZipEntry::getName)).noneMatch(name -> name.contains("libnetty"));
    }
  }
}
