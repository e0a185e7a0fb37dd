package io.jccl.spark.internal.driver;

import io.jccl.internal.log.Version;
import io.jccl.spark.internal.ui.JcclTab;
import io.jccl.spark.internal.ui.JobMonitor;
import io.jccl.spark.internal.ui.JobStore;
import io.jccl.spark.internal.wire.ClassPathLayout;
import io.jccl.spark.internal.wire.RankReport;
import io.jccl.spark.internal.wire.Request;
import io.jccl.spark.internal.wire.SparkSettings;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.spark.SparkContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.internal.plugin.PluginEndpoint;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerApplicationEnd;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * JCCL's part on the driver, which answers the executors' {@link Request}s. It starts on first use,
 * and lives as long as its SparkContext. One RPC thread serves all requests, so {@link #receive}
 * must not block. It is a {@link DriverPlugin} only so that Spark's endpoint can serve it.
 */
public final class DriverService implements DriverPlugin {
  /** JCCL's listeners have a queue of their own, where no slow listener delays or drops events. */
  public static final String EVENT_QUEUE = "jccl";

  private static @Nullable DriverService running;

  private final SparkContext spark;
  private final StageRendezvous rendezvous = new StageRendezvous();
  private final Inboxes inboxes = new Inboxes();
  private final ExecutorTracker executors;
  private final StageWatcher stages;
  private final JobStore jobs;
  private final AtomicReference<@Nullable String> layoutProblem = new AtomicReference<>();

  private DriverService(SparkContext spark) {
    this.spark = spark;
    executors = new ExecutorTracker(spark);
    jobs = new JobStore(spark.statusStore().store());
    stages = new StageWatcher(spark, rendezvous, this::newMonitor);
  }

  /** Returns the service of this SparkContext, and starts it if need be. */
  public static synchronized DriverService of(SparkContext spark) {
    spark.assertNotStopped();
    if (running == null || !running.spark.equals(spark)) {
      var service = new DriverService(spark);
      service.start();
      running = service;
    }
    return running;
  }

  private void start() {
    var rpc = spark.env().rpcEnv();
    var byName =
        new scala.collection.immutable.Map.Map1<String, DriverPlugin>(Request.ENDPOINT, this);
    try {
      rpc.setupEndpoint(Request.ENDPOINT, new PluginEndpoint(byName, rpc));
    } catch (IllegalArgumentException nameTaken) {
      throw new IllegalStateException(
          "Another class loader of this driver has already started a copy of JCCL. Give JCCL's jars"
              + " once, in --jars, so that all sessions share them.",
          nameTaken);
    }
    var end =
        new SparkListener() {
          @Override
          public void onApplicationEnd(SparkListenerApplicationEnd event) {
            forget(DriverService.this);
          }
        };
    List.of(stages, executors, end)
        .forEach(each -> spark.listenerBus().addToQueue(each, EVENT_QUEUE));
    try {
      if (spark.ui().isDefined()) {
        JcclTab.attachTo(spark.ui().get());
      }
    } catch (RuntimeException | LinkageError e) {
      LoggerFactory.getLogger("io.jccl")
          .warn("JCCL's tab does not fit this Spark's UI. Jobs run without it", e);
    }
  }

  private static synchronized void forget(DriverService stopped) {
    if (stopped.equals(running)) {
      running = null;
    }
  }

  /** Adds a job to the tab in Spark's UI. */
  public JobMonitor newMonitor(String title) {
    return new JobMonitor(
        jobs.nextId(), title, jobs::put, spark.listenerBus()::post, System::currentTimeMillis);
  }

  public ExecutorTracker executors() {
    return executors;
  }

  public Inboxes inboxes() {
    return inboxes;
  }

  /**
   * Keeps a stage's ranks from passing their first barrier, unless all have reached it. They have
   * then run none of the job's code, so the stage can be cancelled and started anew.
   *
   * @return whether the ranks are held back
   */
  public boolean holdBack(int stageId) {
    return rendezvous.holdBack(new StageAttempt(stageId, 0));
  }

  /**
   * Counts the stage attempts and inboxes that the driver holds state for, so that a leak can be
   * seen.
   */
  public int openEntries() {
    return rendezvous.size() + inboxes.size() + stages.monitoredStages();
  }

  /** Looks for a {@link #layoutProblem} on the driver, with the calling thread's class loader. */
  public void checkClassPath() {
    ClassPathLayout.problem(Thread.currentThread().getContextClassLoader())
        .ifPresent(problem -> recordLayoutProblem("the driver", problem));
  }

  /** The problem is logged, and not thrown, since jobs that do not use DL4J can still run. */
  private void recordLayoutProblem(String where, String problem) {
    String text = "JCCL cannot train with the class path of %s. %s".formatted(where, problem);
    if (layoutProblem.compareAndSet(null, text)) {
      LoggerFactory.getLogger("io.jccl").error(text);
    }
  }

  /** Returns the first problem that {@link ClassPathLayout} has found, here or on an executor. */
  public Optional<String> layoutProblem() {
    return Optional.ofNullable(layoutProblem.get());
  }

  @Override
  public @Nullable Object receive(Object message) {
    List<?> arguments = Request.argumentsOf(message);
    return switch (Request.kindOf(message)) {
      case SETTINGS -> rendezvous.settings(stageOf(arguments), this::currentSettings).values();
      case GREET -> {
        executors.onPluginLoaded((String) arguments.get(0), (String) arguments.get(1));
        if (Version.TEXT.equals(arguments.get(1)) && !"".equals(arguments.get(2))) {
          recordLayoutProblem("executor " + arguments.get(0), (String) arguments.get(2));
        }
        yield Version.TEXT;
      }
      case VERSION -> Version.TEXT;
      case ARRIVE -> {
        StageAttempt stage = stageOf(arguments);
        StageRendezvous.Answer answer =
            rendezvous.arrive(
                stage,
                (Integer) arguments.get(2),
                (Integer) arguments.get(3),
                (Integer) arguments.get(4),
                (byte[]) arguments.get(6));
        boolean hasWaited = (Boolean) arguments.get(5);
        BitSet finished = hasWaited ? stages.finishedOf(stage, answer.absent()) : new BitSet();
        yield List.of(answer.absent(), finished, answer.uniqueId());
      }
      case STALL -> {
        String report = "In stage %s, %s".formatted(arguments.get(0), arguments.get(3));
        LoggerFactory.getLogger("io.jccl").warn(report);
        monitorOf(arguments).ifPresent(monitor -> monitor.note(report));
        yield null;
      }
      case REPORT -> {
        RankReport report = RankReport.of((List<?>) arguments.get(3));
        monitorOf(arguments).ifPresent(monitor -> monitor.report(report));
        yield null;
      }
      case POST -> {
        inboxes.deliver((String) arguments.get(0), (byte[]) arguments.get(1));
        yield null;
      }
      case HAND_OVER -> inboxes.reasonToHandOver((String) arguments.get(0));
      case QUERY -> inboxes.answer((String) arguments.get(0), (List<?>) arguments.get(1));
    };
  }

  /**
   * Returns the monitor of the job that a request comes from. It is found by the stage if the
   * request names no inbox. That happens in a user's own barrier stage, and if a job's input has
   * opened a communicator before the job's own code ran.
   */
  private Optional<JobMonitor> monitorOf(List<?> arguments) {
    String address = (String) arguments.get(2);
    StageAttempt stage = stageOf(arguments);
    return address.isEmpty()
        ? inboxes.monitorOfStage(stage.stageId()).or(() -> stages.monitorOf(stage))
        : inboxes.monitorOf(address);
  }

  private static StageAttempt stageOf(List<?> arguments) {
    return new StageAttempt((Integer) arguments.get(0), (Integer) arguments.get(1));
  }

  /**
   * An RDD job does not say which session started it, so the settings of the default session apply.
   */
  private SparkSettings currentSettings() {
    return SparkSettings.of(spark.getConf()).overriddenBy(SparkSession.getDefaultSession());
  }
}
