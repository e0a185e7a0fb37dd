package io.jccl.spark.internal.job;

import io.jccl.Communicator;
import io.jccl.internal.launch.Driver;
import io.jccl.spark.internal.driver.Responder;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.function.Consumer;
import org.apache.spark.api.java.function.Function2;
import org.jspecify.annotations.Nullable;

/** Adapts a {@link SparkCluster} to the callbacks of the DL4J trainer. */
public final class BarrierJob<T> {
  private final SparkCluster<T> cluster;

  public BarrierJob(
      Input<T> input, OptionalInt ranks, Map<String, String> options, boolean reproducible) {
    cluster = new SparkCluster<>(input, ranks, options, reproducible);
  }

  public <R> List<R> run(
      Function2<Communicator, Iterator<T>, R> function,
      Consumer<Object> onReport,
      Responder responder) {
    return cluster.runWithSparkSerializer(
        (rank, rows) -> function.call(rank.communicator(), rows),
        new Driver() {
          @Override
          public void onEvent(Object event) {
            onReport.accept(event);
          }

          @Override
          public @Nullable Object answer(List<?> question) {
            return responder.answer(question);
          }
        });
  }
}
