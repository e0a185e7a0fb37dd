package io.jccl.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.stream.IntStream;
import org.apache.commons.io.FileUtils;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.resource.ResourceProfileBuilder;
import org.apache.spark.resource.TaskResourceRequests;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Input that is slow, lost or asks for resources. {@link SharedClusterIT} runs these on its
 * cluster.
 */
abstract class InputScenarios {
  private static SparkSession spark() {
    return SparkSession.active();
  }

  private static JavaRDD<Integer> numbers(int count, int partitions) {
    return JavaSparkContext.fromSparkContext(spark().sparkContext())
        .parallelize(IntStream.range(0, count).boxed().toList(), partitions);
  }

  @Test
  void aRowCanBeTakenWithoutAskingWhetherThereIsOne() {
    List<List<Long>> rows =
        Jccl.on(spark().range(0, 4, 1, 2))
            .run(
                (comm, own) -> {
                  List<Long> both = List.of(own.next(), own.next());
                  assertThatThrownBy(own::next).isInstanceOf(NoSuchElementException.class);
                  return both;
                });
    assertThat(rows).containsExactly(List.of(0L, 1L), List.of(2L, 3L));
  }

  @Test
  void anErrorInTheFirstRowReachesTheFunctionWhereItReadsThatRow() {
    List<Integer> second =
        Jccl.on(numbers(2, 1).map(number -> 6 / number))
            .run(
                (comm, rows) -> {
                  assertThatThrownBy(rows::next).isInstanceOf(ArithmeticException.class);
                  return rows.next();
                });
    assertThat(second).containsExactly(6);
  }

  /** Spark fills a cache before it starts the rank, and computes other rows as they are read. */
  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aRankWhoseInputComesLateFailsNoTimeoutAndIsNamedInTheLog(boolean cached) throws Exception {
    int late = cached ? 0 : 1;
    JavaRDD<Integer> slow =
        numbers(2, 2)
            .map(
                number -> {
                  Thread.sleep(number == late ? 3_000 : 0);
                  return number;
                });
    List<List<Integer>> gathered =
        Jccl.on(cached ? slow.cache() : slow)
            .option("HCCL_CONNECT_TIMEOUT", "2")
            .option("HCCL_EXEC_TIMEOUT", "2")
            .run((comm, rows) -> comm.allGatherObjects(rows.next()));
    assertThat(gathered).containsOnly(List.of(0, 1));
    assertThat(LocalCluster.driverLog()).contains("for rank " + late + " to get its rows");
  }

  private static JavaRDD<Integer> withTwoCores(JavaRDD<Integer> rows) {
    var twoCores = new TaskResourceRequests().cpus(2);
    return rows.withResources(new ResourceProfileBuilder().require(twoCores).build());
  }

  @Test
  void ranksKeepTheInputsResourceProfileThroughAShuffle() {
    JavaRDD<Integer> rows = withTwoCores(numbers(6, 3));
    for (Runner<Integer> runner :
        List.of(Jccl.on(rows), Jccl.on(spark().createDataset(rows.rdd(), Encoders.INT())))) {
      assertThat(runner.ranks(2).run((comm, own) -> TaskContext.get().cpus())).containsOnly(2);
    }
  }

  @Test
  void slotsAreCountedForTheInputsResourceProfile() {
    assertThatThrownBy(() -> Jccl.on(withTwoCores(numbers(3, 3))).run((comm, rows) -> 0))
        .isInstanceOf(IllegalStateException.class)
        .hasMessageContainingAll("3 ranks", "2 task slots", "resource profile, cpus is 2");
  }

  /** Both executors lose their shuffle files and Spark is not told, as when a node dies. */
  private static synchronized int deleteShuffleFiles() {
    for (File folder : SparkEnv.get().blockManager().diskBlockManager().localDirs()) {
      FileUtils.listFiles(folder, new String[] {"data", "index"}, true).forEach(File::delete);
    }
    return 0;
  }

  @Test
  void aRestartOutlastsEveryFetchFailureOfOneLoss(@TempDir Path started) {
    // No task ends before all four run, so that each executor writes some of the files.
    String folder = started.toString();
    JavaRDD<Integer> shuffled =
        numbers(4, 4)
            .map(
                number -> {
                  new File(folder, "task " + number).createNewFile();
                  while (new File(folder).list().length < 4) {
                    Thread.sleep(5);
                  }
                  return number + 1;
                })
            .repartition(1);
    Runner<Integer> runner = Jccl.on(shuffled);
    assertThat(shuffled.collect()).hasSize(4);
    OwnStage.of(spark(), 4, rank -> deleteShuffleFiles()).collect();

    var loss = catchThrowableOfType(JcclException.class, () -> sumsOf(runner));

    assertThat(loss.reason()).isEqualTo(Reason.LOST);
    assertThat(sumsOf(runner)).containsExactly(10);
  }

  private static List<Integer> sumsOf(Runner<Integer> runner) {
    return runner.run(
        (comm, rows) -> {
          int[] sum = {0};
          rows.forEachRemaining(row -> sum[0] += row);
          return sum[0];
        });
  }
}
