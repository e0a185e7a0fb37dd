package io.jccl.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.Communicator;
import io.jccl.ReduceOp;
import io.jccl.ThreadRanks;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.api.java.function.Function2;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Progress and results on their way to the driver. {@link SharedClusterIT} runs these. */
abstract class ReportingScenarios {
  /** This class exists only in the application's jars, as a user's own does. */
  private record Epoch(int rank, int number) implements Serializable {}

  private static Runner<Long> on(int ranks) {
    return Jccl.on(SparkSession.active().range(0, 8, 1, ranks)).option("JCCL_SLOT_TIMEOUT", "60");
  }

  private static long total(Communicator comm, Iterator<Long> rows) {
    long[] total = {0};
    rows.forEachRemaining(row -> total[0] += row);
    comm.allReduce(total, ReduceOp.SUM);
    return total[0];
  }

  @Test
  void theSameFunctionRunsOnSparkAndOnThreads() {
    Function2<Communicator, Iterator<Long>, Long> function = ReportingScenarios::total;
    var partitions = List.of(List.of(0L, 1L, 2L, 3L), List.of(4L, 5L, 6L, 7L));
    assertThat(ThreadRanks.on(partitions).run(function::call))
        .isEqualTo(on(2).run(function))
        .containsExactly(28L, 28L);
  }

  @Test
  void progressArrivesWhileTheJobRunsAndInEachRanksOrder(@TempDir Path signals) {
    Thread caller = Thread.currentThread();
    String heard = signals.resolve("heard").toString();
    List<Epoch> epochs = new ArrayList<>();
    List<Long> totals =
        on(2)
            .onProgress(
                (Epoch epoch) -> {
                  assertThat(Thread.currentThread()).isSameAs(caller);
                  epochs.add(epoch);
                  Path.of(heard).toFile().mkdir();
                })
            .run(
                (comm, rows, progress) -> {
                  for (int number = 0; number < 3; number++) {
                    progress.accept(new Epoch(comm.rank(), number));
                    while (!Files.exists(Path.of(heard))) {
                      Thread.sleep(5);
                    }
                  }
                  return total(comm, rows);
                });
    assertThat(totals).containsExactly(28L, 28L);
    for (int rank : List.of(0, 1)) {
      assertThat(epochs)
          .filteredOn(epoch -> epoch.rank() == rank)
          .map(Epoch::number)
          .containsExactly(0, 1, 2);
    }
  }

  @Test
  void aListenerThatThrowsCancelsTheJobAndFreesItsSlots() {
    var enough = new IllegalStateException("enough");
    var runner =
        on(4)
            .onProgress(
                (String text) -> {
                  throw enough;
                });
    assertThatThrownBy(
            () ->
                runner.run(
                    (comm, rows, progress) -> {
                      progress.accept("started");
                      while (true) {
                        comm.barrier();
                      }
                    }))
        .isSameAs(enough);
    assertThat(on(4).run(ReportingScenarios::total)).containsOnly(28L);
  }

  @Test
  void progressThatCannotBeSerializedFailsTheJobWithItsClass() {
    var runner = on(1).onProgress(value -> {});
    assertThatThrownBy(
            () ->
                runner.run(
                    (comm, rows, progress) -> {
                      progress.accept(new Object());
                      return 0;
                    }))
        .hasMessageContaining("java.lang.Object is not Serializable");
  }

  @Test
  void onlyRankZerosResultIsSerialized() {
    Object result =
        on(3).runForRankZero((comm, rows) -> comm.rank() == 0 ? "the model" : new Object());
    assertThat(result).isEqualTo("the model");
    List<Integer> ranks = new ArrayList<>();
    result =
        on(3)
            .<Integer>onProgress(ranks::add)
            .runForRankZero(
                (comm, rows, progress) -> {
                  progress.accept(comm.rank());
                  return comm.rank() == 0 ? "another model" : new Object();
                });
    assertThat(result).isEqualTo("another model");
    assertThat(ranks).containsExactlyInAnyOrder(0, 1, 2);
  }
}
