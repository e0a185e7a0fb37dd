package io.jccl.spark.internal.driver;

import io.jccl.internal.log.Version;
import io.jccl.spark.internal.wire.ClassPathLayout;
import io.jccl.spark.internal.wire.PluginChecks;
import io.jccl.spark.internal.wire.Request;
import io.jccl.spark.internal.wire.SparkSettings;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.spark.SparkContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * The plugin on the driver, which answers the executors' {@link Request}s. A single Spark RPC
 * thread serves the requests of all plugins, so {@link #receive} must not block.
 */
public final class JcclDriverPlugin implements DriverPlugin {
  private static final AtomicReference<@Nullable JcclDriverPlugin> LOADED = new AtomicReference<>();

  private final StageRendezvous rendezvous = new StageRendezvous();
  private final Inboxes inboxes = new Inboxes();
  private final ExecutorTracker executors = new ExecutorTracker();
  private final AtomicReference<@Nullable String> layoutProblem = new AtomicReference<>();
  private volatile SparkSettings startSettings = new SparkSettings(Map.of());

  /**
   * Returns the plugin of this JVM's running SparkContext, or throws with the fix if there is none.
   */
  public static JcclDriverPlugin loaded() {
    return PluginChecks.requireLoaded(LOADED.get());
  }

  public ExecutorTracker executors() {
    return executors;
  }

  public Inboxes inboxes() {
    return inboxes;
  }

  /**
   * Counts the stage attempts and inboxes that the driver holds state for, so that a leak can be
   * seen.
   */
  public int openEntries() {
    return rendezvous.size() + inboxes.size();
  }

  @Override
  public Map<String, String> init(SparkContext spark, PluginContext context) {
    SparkSettings.checkExecutorEnvironment(context.conf());
    startSettings = SparkSettings.of(context.conf());
    startSettings.checkOnDriver(Map.of());
    executors.setMissingJars(MissingJars.describe(context.conf()));
    ClassPathLayout.problem(Thread.currentThread().getContextClassLoader())
        .ifPresent(problem -> recordLayoutProblem("the driver", problem));
    spark.addSparkListener(new StageWatcher(rendezvous));
    spark.addSparkListener(executors);
    LOADED.set(this);
    return Map.of();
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
      case ARRIVE -> {
        StageRendezvous.Absent absent =
            rendezvous.arrive(
                stageOf(arguments),
                (Integer) arguments.get(2),
                (Integer) arguments.get(3),
                (Integer) arguments.get(4));
        yield List.of(absent.ranks(), absent.ended());
      }
      case FETCH_ID -> rendezvous.fetch(stageOf(arguments), (Integer) arguments.get(2));
      case PUBLISH_ID -> {
        rendezvous.publish(
            stageOf(arguments),
            (Integer) arguments.get(2),
            (byte[]) arguments.get(3),
            (Integer) arguments.get(4));
        yield null;
      }
      case STALL -> {
        LoggerFactory.getLogger("io.jccl")
            .warn("In stage {}, {}", arguments.get(0), arguments.get(1));
        yield null;
      }
      case POST -> {
        inboxes.deliver((String) arguments.get(0), (byte[]) arguments.get(1));
        yield null;
      }
      case QUERY -> inboxes.answer((String) arguments.get(0), (List<?>) arguments.get(1));
    };
  }

  private static StageAttempt stageOf(List<?> arguments) {
    return new StageAttempt((Integer) arguments.get(0), (Integer) arguments.get(1));
  }

  /**
   * An RDD job does not say which session started it, so the settings of the default session apply.
   */
  private SparkSettings currentSettings() {
    return startSettings.overriddenBy(SparkSession.getDefaultSession());
  }

  @Override
  public void shutdown() {
    LOADED.compareAndSet(this, null);
  }
}
