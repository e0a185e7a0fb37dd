package io.jccl.spark.internal.wire;

import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.spi.Launcher;
import java.io.Serializable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.SparkSession;
import org.slf4j.LoggerFactory;
import scala.Option;
import scala.Tuple2;
import scala.collection.JavaConverters;

/**
 * A snapshot of JCCL's keys in Spark's configuration.
 *
 * @param defaults what follows from Spark's own settings and resources, for keys that have no value
 */
public record SparkSettings(Map<String, String> values, Map<String, String> defaults)
    implements Serializable {
  private static final Pattern OUR_KEY = Pattern.compile("spark\\.[mhj]ccl\\.");
  private static final Pattern OUR_VARIABLE = Pattern.compile("[MHJ]CCL_");
  private static final String ORIGIN = "Spark conf";
  private static final String EXECUTOR_ENV = "spark.executorEnv";

  /**
   * If any of these keys is true, Spark sends no row unencrypted, so JCCL's TLS is on by default
   * too. The first three encrypt Spark's connections with AES, SASL or (from Spark 4 on) TLS. The
   * last encrypts shuffle files, which Spark then sends without decrypting them.
   */
  private static final List<String> ENCRYPTION_KEYS =
      List.of(
          "spark.network.crypto.enabled",
          "spark.authenticate.enableSaslEncryption",
          "spark.ssl.rpc.enabled",
          "spark.io.encryption.enabled");

  public static SparkSettings of(SparkConf conf) {
    Map<String, String> all = new HashMap<>();
    for (Tuple2<String, String> entry : conf.getAll()) {
      all.put(entry._1(), entry._2());
    }
    boolean encrypts = ENCRYPTION_KEYS.stream().anyMatch(key -> conf.getBoolean(key, false));
    Map<String, String> defaults = encrypts ? Map.of(SettingsTable.TLS.sparkKey(), "1") : Map.of();
    return new SparkSettings(Map.of(), defaults).overriddenBy(all);
  }

  /** Adds what {@code spark.conf.set} has set. */
  public SparkSettings overriddenBy(Option<SparkSession> session) {
    return session.isEmpty()
        ? this
        : overriddenBy(JavaConverters.mapAsJavaMap(session.get().conf().getAll()));
  }

  /** Adds JCCL's keys among the given ones. */
  public SparkSettings overriddenBy(Map<?, ?> others) {
    Map<String, String> merged = new HashMap<>(values);
    others.forEach(
        (key, value) -> {
          if (OUR_KEY.matcher(key.toString()).lookingAt()) {
            merged.put(key.toString(), value.toString());
          }
        });
    return new SparkSettings(Map.copyOf(merged), defaults);
  }

  public SparkSettings withGpuUnlessSet(String number) {
    Map<String, String> merged = new HashMap<>(defaults);
    merged.put(SettingsTable.GPU.sparkKey(), number);
    return new SparkSettings(values, Map.copyOf(merged));
  }

  /** Returns the settings as the driver sees them. Its environment plays no part. */
  public Settings onDriver(Map<String, String> options) {
    return Settings.of(options, launcher("driver"));
  }

  /** Returns a message for each bad value that would be in force, and logs unknown keys. */
  public List<String> problems(Map<String, String> options) {
    return problems(options, values, ORIGIN);
  }

  /** As {@link #problems}, for the variables that Spark will give the executors. */
  public static List<String> problemsOfExecutorEnvironment(SparkConf conf) {
    Map<String, String> variables = new HashMap<>();
    for (Tuple2<String, String> entry : conf.getAllWithPrefix(EXECUTOR_ENV + ".")) {
      if (OUR_VARIABLE.matcher(entry._1()).lookingAt()) {
        variables.put(entry._1(), entry._2());
      }
    }
    return problems(Map.of(), variables, EXECUTOR_ENV);
  }

  /** Reading stops at the first bad value, so each is then read alone to find the others. */
  private static List<String> problems(
      Map<String, String> options, Map<String, String> keys, String origin) {
    try {
      Settings all = Settings.of(options, new KeysLauncher(origin, keys, Map.of(), "driver"));
      all.warnings().forEach(LoggerFactory.getLogger(SparkSettings.class)::warn);
      return List.of();
    } catch (IllegalArgumentException first) {
      Set<String> problems = new TreeSet<>(Set.of(String.valueOf(first.getMessage())));
      Map<String, String> good = new HashMap<>();
      options.forEach(
          (name, value) ->
              problemOf(Map.of(name, value), Map.of(), origin)
                  .ifPresentOrElse(problems::add, () -> good.put(name, value)));
      keys.forEach(
          (key, value) -> problemOf(good, Map.of(key, value), origin).ifPresent(problems::add));
      return List.copyOf(problems);
    }
  }

  private static Optional<String> problemOf(
      Map<String, String> options, Map<String, String> keys, String origin) {
    try {
      Settings.of(options, new KeysLauncher(origin, keys, Map.of(), "driver"));
      return Optional.empty();
    } catch (IllegalArgumentException e) {
      return Optional.ofNullable(e.getMessage());
    }
  }

  public Launcher launcher(String executorId) {
    return new KeysLauncher(ORIGIN, values, defaults, executorId);
  }

  /** A launcher that only supplies settings. */
  private record KeysLauncher(
      String settingsOrigin,
      Map<String, String> settings,
      Map<String, String> defaults,
      String executorId)
      implements Launcher {}
}
