package io.jccl.spark.internal.wire;

import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.spi.Launcher;
import java.io.Serializable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.SparkSession;
import org.slf4j.LoggerFactory;
import scala.Option;
import scala.Tuple2;
import scala.collection.JavaConverters;

/** A snapshot of JCCL's keys in Spark's configuration. */
public record SparkSettings(Map<String, String> values) implements Serializable {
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
    if (ENCRYPTION_KEYS.stream().anyMatch(key -> conf.getBoolean(key, false))) {
      all.putIfAbsent(SettingsTable.TLS.sparkKey(), "1");
    }
    return new SparkSettings(Map.of()).overriddenBy(all);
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
    return new SparkSettings(Map.copyOf(merged));
  }

  public SparkSettings withGpuUnlessSet(String number) {
    return new SparkSettings(Map.of(SettingsTable.GPU.sparkKey(), number)).overriddenBy(values);
  }

  /** Throws on a bad value and logs unknown keys. The driver's environment plays no part. */
  public Settings checkOnDriver(Map<String, String> options) {
    return check(options, ORIGIN);
  }

  /** As {@link #checkOnDriver}, for the variables that Spark will give the executors. */
  public static void checkExecutorEnvironment(SparkConf conf) {
    Map<String, String> variables = new HashMap<>();
    for (Tuple2<String, String> entry : conf.getAllWithPrefix(EXECUTOR_ENV + ".")) {
      if (OUR_VARIABLE.matcher(entry._1()).lookingAt()) {
        variables.put(entry._1(), entry._2());
      }
    }
    new SparkSettings(variables).check(Map.of(), EXECUTOR_ENV);
  }

  private Settings check(Map<String, String> options, String origin) {
    Settings settings = Settings.of(options, new KeysLauncher(origin, values, "driver"));
    settings.warnings().forEach(LoggerFactory.getLogger(SparkSettings.class)::warn);
    return settings;
  }

  public Launcher launcher(String executorId) {
    return new KeysLauncher(ORIGIN, values, executorId);
  }

  /** A launcher that only supplies settings. */
  private record KeysLauncher(
      String settingsOrigin, Map<String, String> settings, String executorId) implements Launcher {}
}
