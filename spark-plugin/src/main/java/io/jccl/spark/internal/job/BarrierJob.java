package io.jccl.spark.internal.job;

import io.jccl.Communicator;
import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.spark.internal.driver.DriverHalf;
import io.jccl.spark.internal.driver.Inboxes.Inbox;
import io.jccl.spark.internal.driver.Responder;
import io.jccl.spark.internal.executor.TaskRank;
import io.jccl.spark.internal.wire.SparkSettings;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext$;
import org.apache.spark.api.java.function.Function2;
import org.apache.spark.scheduler.BarrierJobUnsupportedRDDChainException;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import scala.reflect.ClassTag;

/** Checks the cluster, shapes the data into one partition per rank, and runs the stage. */
public final class BarrierJob<T> {
  private final Input<T> input;
  private final OptionalInt ranks;
  private final Map<String, String> options;
  private final boolean reproducible;
  private volatile boolean lastRunWasLost;

  /**
   * With no number of ranks, there is one for each partition.
   *
   * @param reproducible whether reductions by default give the same bits wherever the ranks run
   */
  public BarrierJob(
      Input<T> input, OptionalInt ranks, Map<String, String> options, boolean reproducible) {
    this.reproducible = reproducible;
    this.input = input;
    this.ranks = ranks;
    this.options = options;
  }

  public BarrierJob(Input<T> input) {
    this(input, OptionalInt.empty(), Map.of(), false);
  }

  public Input<T> input() {
    return input;
  }

  public OptionalInt ranks() {
    return ranks;
  }

  public Map<String, String> options() {
    return options;
  }

  public BarrierJob<T> withRanks(int count) {
    if (count < 1) {
      throw new IllegalArgumentException("ranks must be at least 1, but is " + count);
    }
    return new BarrierJob<>(input, OptionalInt.of(count), options, reproducible);
  }

  public BarrierJob<T> withOption(String name, String value) {
    Map<String, String> more = new HashMap<>(options);
    more.put(name, value);
    return new BarrierJob<>(input, ranks, Map.copyOf(more), reproducible);
  }

  /**
   * Runs the function on every rank, and returns the results in rank order.
   *
   * <p>A run that follows one that failed with {@link Reason#LOST} is a restart. Spark finds the
   * shuffle files of a dead node missing for one executor at a time, and fails the stage each time.
   * That is still the same loss, so a restart runs the function anew after each such failure.
   *
   * @param onReport gets, on the calling thread, what ranks give to {@link TaskRank#tellDriver}
   * @param responder answers what ranks give to {@link TaskRank#askDriver}
   */
  public <R> List<R> run(
      Function2<Communicator, Iterator<T>, R> function,
      Consumer<Object> onReport,
      Responder responder) {
    boolean isRestart = lastRunWasLost;
    lastRunWasLost = false;
    Set<String> lostHolders = new HashSet<>();
    while (true) {
      Attempt<R> attempt = new Attempt<>(function, onReport);
      try {
        return attempt.run(responder);
      } catch (JcclException e) {
        String holder = attempt.lostHolderOfRows;
        // Files that Spark has computed anew and lost again are a new failure.
        if (!isRestart || holder == null || !lostHolders.add(holder)) {
          lastRunWasLost = e.reason() == Reason.LOST;
          throw e;
        }
        LoggerFactory.getLogger("io.jccl")
            .warn("The ranks start anew, once Spark has computed lost rows: {}", e.getMessage());
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new JcclException(
            Reason.CANCELLED, -1, "The job was cancelled, as its thread was interrupted", e);
      }
    }
  }

  /** One start of the ranks. Its inbox is its own, so it hears nothing from earlier ranks. */
  private final class Attempt<R> {
    private final Function2<Communicator, Iterator<T>, R> function;
    private final Consumer<Object> onReport;
    private @Nullable String lostHolderOfRows;

    Attempt(Function2<Communicator, Iterator<T>, R> function, Consumer<Object> onReport) {
      this.function = function;
      this.onReport = onReport;
    }

    List<R> run(Responder responder) throws InterruptedException {
      DriverHalf driver = DriverHalf.loaded();
      Preflight.refuseDynamicAllocation(input.spark());
      SparkSettings settings =
          SparkSettings.of(input.spark().getConf()).overriddenBy(input.session());
      var slots = new SlotWait(input.spark(), driver.executors(), settings.checkOnDriver(options));
      if (ranks.isPresent() && input.hasDefaultProfile()) {
        slots.await(ranks.getAsInt(), Profiles.defaultOf(input.spark()));
      } else {
        slots.awaitAnyExecutor();
      }
      JavaRDD<T> rows = input.rows().get();
      int size = ranks.orElseGet(() -> Math.max(1, rows.getNumPartitions()));
      try (Inbox inbox = driver.inboxes().open(responder)) {
        var task = new RankTask<>(function, options, reproducible, settings, inbox.address());
        if (rows.getNumPartitions() == size) {
          try {
            return runStage(rows, task, slots, inbox);
          } catch (JcclException e) {
            // Spark refuses coalesce, union and the like, before any task. A shuffle hides them.
            if (!(e.getCause() instanceof BarrierJobUnsupportedRDDChainException)) {
              throw e;
            }
          }
        }
        slots.await(size, Profiles.of(rows.rdd()));
        return runStage(Profiles.keep(rows, input.shuffle().apply(rows, size)), task, slots, inbox);
      }
    }

    /** Executors may have gone while the query's shuffles ran, so the slots are checked again. */
    private List<R> runStage(JavaRDD<T> rows, RankTask<T, R> task, SlotWait slots, Inbox inbox)
        throws InterruptedException {
      slots.await(rows.getNumPartitions(), Profiles.of(rows.rdd()));
      ClassTag<R> anyClass = JavaSparkContext$.MODULE$.fakeClassTag();
      var stage = new RunningStage(inbox, onReport, slots);
      try {
        return stage.run(rows.rdd().barrier().mapPartitions(task, false, anyClass).toJavaRDD());
      } finally {
        lostHolderOfRows = stage.lostHolderOfRows();
      }
    }
  }
}
