package io.jccl.spark.internal.driver;

import static io.jccl.internal.settings.SettingsTable.SLOT_TIMEOUT;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.jccl.internal.log.Version;
import io.jccl.spark.internal.wire.Plugins;
import io.jccl.spark.internal.wire.Request;
import io.jccl.spark.internal.wire.SparkSettings;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Answers the executors. One thread serves all plugins' requests, so no answer may wait. */
public final class DriverHalf implements DriverPlugin {
  private static final String SLOT_CHECK = "spark.scheduler.barrier.maxConcurrentTasksCheck.";
  private static final AtomicReference<@Nullable DriverHalf> LOADED = new AtomicReference<>();

  private final Rendezvous rendezvous = new Rendezvous();
  private final Inboxes inboxes = new Inboxes();
  private final Executors executors = new Executors();
  private volatile SparkSettings startSettings = new SparkSettings(Map.of());

  /** The half of this JVM's running SparkContext. */
  public static DriverHalf loaded() {
    return Plugins.requireLoaded(LOADED.get());
  }

  public Executors executors() {
    return executors;
  }

  public Inboxes inboxes() {
    return inboxes;
  }

  /** How many stage attempts and inboxes the driver holds state for. */
  public int openEntries() {
    return rendezvous.size() + inboxes.size();
  }

  @Override
  public Map<String, String> init(SparkContext spark, PluginContext context) {
    SparkSettings.checkExecutorEnvironment(context.conf());
    startSettings = SparkSettings.of(context.conf());
    shortenSlotCheck(context.conf(), startSettings.checkOnDriver(Map.of()).get(SLOT_TIMEOUT));
    spark.addSparkListener(new StageWatcher(rendezvous));
    spark.addSparkListener(executors);
    LOADED.set(this);
    return Map.of();
  }

  /**
   * A barrier stage that the user built meets only Spark's own check for slots, which takes ten
   * minutes to fail. The scheduler reads these keys after the plugins have started.
   */
  private static void shortenSlotCheck(SparkConf conf, Duration timeout) {
    if (!conf.contains(SLOT_CHECK + "interval") && !conf.contains(SLOT_CHECK + "maxFailures")) {
      conf.set(SLOT_CHECK + "interval", "1s");
      conf.set(SLOT_CHECK + "maxFailures", Long.toString(timeout.toSeconds()));
    }
  }

  @Override
  public @Nullable Object receive(Object message) {
    List<?> arguments = Request.argumentsOf(message);
    return switch (Request.kindOf(message)) {
      case SETTINGS -> rendezvous.settings(stageOf(arguments), this::currentSettings).values();
      case GREET -> {
        executors.greet((String) arguments.get(0), (String) arguments.get(1));
        yield Version.TEXT;
      }
      case FETCH_ID -> {
        String id = rendezvous.fetch(stageOf(arguments), (Integer) arguments.get(2));
        yield id == null ? null : id.getBytes(UTF_8);
      }
      case PUBLISH_ID -> {
        rendezvous.publish(
            stageOf(arguments),
            (Integer) arguments.get(2),
            new String((byte[]) arguments.get(3), UTF_8),
            (Integer) arguments.get(4));
        yield null;
      }
      case STALL -> {
        StageAttempt stage = stageOf(arguments);
        String report = (String) arguments.get(2);
        if (rendezvous.isNews(stage, report)) {
          LoggerFactory.getLogger("io.jccl").warn("In stage {}, {}", stage.stageId(), report);
        }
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

  /** An RDD job does not say which session started it, so the default one counts. */
  private SparkSettings currentSettings() {
    return startSettings.overriddenBy(SparkSession.getDefaultSession());
  }

  @Override
  public void shutdown() {
    LOADED.compareAndSet(this, null);
  }
}
