package io.jccl.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.ReduceOp;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import javax.management.ObjectName;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the driver sees when ranks fail. {@link SharedClusterIT} runs these on its cluster. */
abstract class FailureScenarios {
  private static final Path DRIVER_LOG = Path.of("target/test-driver.log").toAbsolutePath();

  private static SparkSession spark() {
    return SparkSession.active();
  }

  /** It waits for an executor that Spark is replacing. */
  private static Runner<Long> on(int ranks) {
    return Jccl.on(spark().range(0, 8, 1, ranks)).option("JCCL_SLOT_TIMEOUT", "60");
  }

  private static int sum(Communicator comm) {
    int[] sum = {1};
    comm.allReduce(sum, ReduceOp.SUM);
    return sum[0];
  }

  @AfterEach
  void theContextLivesOnWithAllItsSlots() {
    assertThat(on(4).run((comm, rows) -> sum(comm))).containsOnly(4);
  }

  /** Exists only in the application's jars, as a user's own exception does. */
  private static final class OwnError extends RuntimeException {
    private final Object payload;

    OwnError(Object payload) {
      super("the original");
      this.payload = payload;
    }
  }

  private static int throwOnRankTwo(Communicator comm, Object payload) {
    sum(comm);
    if (comm.rank() == 2) {
      throw new OwnError(payload);
    }
    return sum(comm);
  }

  @Test
  void theRunnerThrowsTheFirstCauseAndNotASecondaryError() {
    for (int run = Boolean.getBoolean("jccl.test.long") ? 50 : 3; run > 0; run--) {
      var failure =
          catchThrowableOfType(
              JcclException.class, () -> on(4).run((comm, rows) -> throwOnRankTwo(comm, 7)));
      assertThat(failure.reason()).isEqualTo(Reason.ABORTED);
      assertThat(failure.rank()).hasValue(2);
      assertThat(failure)
          .hasMessageMatching(
              "(?s)rank 2 of 4 failed on executor \\d+ \\((127.0.0.1|localhost)\\): .*")
          .hasMessageContainingAll(
              "the original", "Last calls", ": after call 1, AllReduce(sum) of 1 int32")
          .hasMessageNotContaining("no answer")
          .cause()
          .isInstanceOfSatisfying(OwnError.class, error -> assertThat(error.payload).isEqualTo(7))
          .hasStackTraceContaining("throwOnRankTwo");
    }
  }

  @Test
  void keepsTheTextAndStackOfACauseThatCannotTravel() {
    assertThatThrownBy(() -> on(4).run((comm, rows) -> throwOnRankTwo(comm, new Object())))
        .cause()
        .hasMessageContaining("OwnError: the original")
        .hasStackTraceContaining("throwOnRankTwo");
  }

  @Test
  void anOwnStageFailsWithTheFirstCauseEvenIfThatRankClosedFirst() {
    var stage =
        OwnStage.of(
            spark(),
            4,
            rank -> {
              try (Communicator comm = Jccl.communicator()) {
                return throwOnRankTwo(comm, 7);
              }
            });
    for (int run = 0; run < 3; run++) {
      assertThatThrownBy(stage::collect)
          .hasMessageContainingAll("the original", "throwOnRankTwo", "rank 2 of 4 failed on exec");
    }
  }

  @Test
  void anOwnStageShowsTheLastCallsIfTheCommunicatorWasOpen() {
    assertThatThrownBy(
            OwnStage.of(spark(), 4, rank -> throwOnRankTwo(Jccl.communicator(), 7))::collect)
        .hasMessageContainingAll("the original", "Last calls", ": after call 1, AllReduce(sum)");
  }

  private static long mappingsUnder(String folder) throws IOException {
    return Files.readAllLines(Path.of("/proc/self/maps")).stream()
        .filter(line -> line.contains(folder))
        .count();
  }

  @Test
  void aTaskThatThrowsLeavesNoSharedMemoryOfAnyOfItsCommunicators(@TempDir Path segments) {
    String folder = segments.toString();
    Map<String, String> options = Map.of("JCCL_SHM_DIR", folder);
    Runner<Long> runner = on(4).option("JCCL_SHM_DIR", folder);
    assertThatThrownBy(
            () ->
                runner.run(
                    (comm, rows) -> {
                      for (var one : List.of(comm, comm.split(0, 0), Jccl.communicator(options))) {
                        one.allReduce(one.allocate(ElementType.INT32, 1 << 18), ReduceOp.SUM);
                      }
                      assertThat(mappingsUnder(folder)).isPositive();
                      return throwOnRankTwo(comm, 7);
                    }))
        .hasCauseInstanceOf(OwnError.class);
    List<Long> left =
        OwnStage.of(
                spark(),
                4,
                rank -> {
                  for (int round = 0; round < 40 && mappingsUnder(folder) > 0; round++) {
                    System.gc();
                    Thread.sleep(50);
                  }
                  return mappingsUnder(folder);
                })
            .collect();
    assertThat(left).containsOnly(0L);
  }

  @Test
  void aMismatchAmongRanksThatOnlySentFailsTheJobWithATable() {
    var failure =
        catchThrowableOfType(
            JcclException.class,
            () ->
                on(2)
                    .run(
                        (comm, rows) -> {
                          comm.reduce(Buffer.of(new int[4]), null, ReduceOp.SUM, 1 - comm.rank());
                          return 0;
                        }));
    assertThat(failure.reason()).isEqualTo(Reason.MISMATCH);
    assertThat(failure)
        .hasMessageContaining(
            """
            Each rank's call 1:
              rank 0: Reduce(sum) of 4 int32 with root 1
              rank 1: Reduce(sum) of 4 int32 with root 0
            """);
  }

  private static void awaitInDriverLog(String path, String text) throws Exception {
    while (!Files.readString(Path.of(path)).contains(text)) {
      Thread.sleep(20);
    }
  }

  @Test
  void theDriverLogsOneReportOfAStallAndTheMetricsShowTheStraggler() throws IOException {
    String log = DRIVER_LOG.toString();
    String stall = "is stalled in call 2, AllReduce(max) of 11 int64";
    List<Map<String, Long>> growth =
        on(4)
            .option("JCCL_STALL_WARNING", "0.5")
            .run(
                (comm, rows) -> {
                  Map<String, Long> before = metrics();
                  comm.barrier();
                  if (comm.rank() == 1) {
                    awaitInDriverLog(log, stall);
                  }
                  comm.allReduce(new long[11], ReduceOp.MAX);
                  comm.barrier();
                  Map<String, Long> after = metrics();
                  after.replaceAll((name, count) -> count - before.getOrDefault(name, 0L));
                  return after;
                });
    assertThat(StringUtils.countMatches(Files.readString(DRIVER_LOG), stall)).isOne();
    assertThat(StringUtils.substringAfter(Files.readString(DRIVER_LOG), stall))
        .contains(
            "Missing: rank 1.\nRank 1 is in executor ",
            "ranks 0, 2, 3: in call 2, AllReduce(max) of 11 int64; call 1, barrier",
            "rank 1: after call 1, barrier");
    // An executor counts for both of its ranks.
    assertThat(growth)
        .allSatisfy(
            metrics ->
                assertThat(metrics)
                    .containsAllEntriesOf(Map.of("AllReduce.calls", 2L, "AllReduce.bytes", 176L))
                    .hasEntrySatisfying(
                        "AllReduce.nanos", nanos -> assertThat(nanos).isGreaterThan(400_000_000)));
    assertThat(growth)
        .anyMatch(metrics -> metrics.getOrDefault("wait.rank.1.nanos", 0L) > 400_000_000);
  }

  /** As a sink of Spark's gets them. */
  private static Map<String, Long> metrics() throws Exception {
    var server = ManagementFactory.getPlatformMBeanServer();
    Map<String, Long> counts = new HashMap<>();
    for (ObjectName bean : server.queryNames(new ObjectName("metrics:*"), null)) {
      String name = StringUtils.substringAfter(bean.getKeyProperty("name"), "JcclPlugin.");
      if (!name.isEmpty()) {
        counts.put(name, (Long) server.getAttribute(bean, "Count"));
      }
    }
    return counts;
  }

  @Test
  void theDriverLogsOnceThatRankZeroHasNotCome() throws IOException {
    String log = DRIVER_LOG.toString();
    String stall = "ranks have waited 0.3 s for rank 0 to open its communicator number 1";
    var stage =
        OwnStage.of(
            spark(),
            4,
            rank -> {
              if (rank == 0) {
                awaitInDriverLog(log, stall);
              }
              return sum(Jccl.communicator(Map.of("JCCL_STALL_WARNING", "0.3")));
            });
    assertThat(stage.collect()).containsOnly(4);
    assertThat(StringUtils.countMatches(Files.readString(DRIVER_LOG), stall)).isOne();
  }

  /** Rank 1 signals its own executor in mid-job. Ranks leave files as they start and stop. */
  private static JcclException loseRankOne(String signal, Path signals) {
    String folder = signals.toString();
    return catchThrowableOfType(
        JcclException.class,
        () ->
            on(4)
                .option("JCCL_HEARTBEAT_TIMEOUT", "3")
                .run(
                    (comm, rows) -> {
                      long pid = ProcessHandle.current().pid();
                      String executor = SparkEnv.get().executorId();
                      Files.writeString(
                          Path.of(folder, "rank" + comm.rank()), pid + " " + executor);
                      for (int call = 0; ; call++) {
                        if (call == 20 && comm.rank() == 1) {
                          Signals.send(signal, pid);
                        }
                        sum(comm);
                      }
                    }));
  }

  private static String[] processOf(int rank, Path signals) throws IOException {
    return Files.readString(signals.resolve("rank" + rank)).split(" ");
  }

  private static void assertNamesTheExecutorOfRankOne(JcclException failure, Path signals)
      throws IOException {
    int blamed = failure.rank().orElseThrow();
    assertThat(failure.reason()).isEqualTo(Reason.LOST);
    assertThat(processOf(blamed, signals)).isEqualTo(processOf(1, signals));
    assertThat(failure)
        .hasMessageStartingWith("rank " + blamed + " ")
        .hasMessageContainingAll(
            "executor " + processOf(1, signals)[1] + " ", "call 20, AllReduce(sum)", ": no answer");
  }

  @Test
  void aKilledExecutorIsNamed(@TempDir Path signals) throws IOException {
    assertNamesTheExecutorOfRankOne(loseRankOne("KILL", signals), signals);
  }

  @Test
  void aFrozenExecutorIsNamedAndTheOthersSlotsAreFreed(@TempDir Path signals) throws IOException {
    try {
      JcclException failure = loseRankOne("STOP", signals);
      assertNamesTheExecutorOfRankOne(failure, signals);
      assertThat(failure).hasMessageContainingAll("is frozen", "JCCL_HEARTBEAT_TIMEOUT");
      assertThat(on(2).run((comm, rows) -> sum(comm))).containsOnly(2);
    } finally {
      Signals.send("CONT", Long.parseLong(processOf(1, signals)[0]));
    }
  }

  @Test
  void cancellingTheJobsGroupStopsItsRanks(@TempDir Path signals) throws Exception {
    String running = signals.resolve("running").toString();
    SparkSession spark = spark();
    Runner<Long> runner = on(4);
    var job =
        CompletableFuture.supplyAsync(
            () -> {
              spark.sparkContext().setJobGroup("endless", "endless", false);
              return catchThrowableOfType(
                  JcclException.class,
                  () ->
                      runner.run(
                          (comm, rows) -> {
                            Files.writeString(Path.of(running), "");
                            while (true) {
                              sum(comm);
                            }
                          }));
            },
            work -> new Thread(work).start());
    while (!Files.exists(Path.of(running))) {
      Thread.sleep(10);
    }
    spark.sparkContext().cancelJobGroup("endless");
    assertThat(job.get().reason()).isEqualTo(Reason.CANCELLED);
  }
}
