package io.jccl.tools.demo;

import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.spi.Launcher;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** Submits the digits example to a cluster that lives for this one run. */
@Command(
    name = "demo",
    description = "Trains a network on handwritten digits, on two Spark executors on this machine.")
public final class DemoCommand implements Callable<Integer> {
  private static final Duration TIME_LIMIT = Duration.ofMinutes(10);
  private static final Pattern OUR_KEY = Pattern.compile("spark\\.[mhj]ccl\\.");

  @SuppressWarnings("NullAway.Init") // Set by picocli.
  @Spec
  private CommandSpec spec;

  @Option(
      names = "--conf",
      paramLabel = "KEY=VALUE",
      description = "A Spark setting, such as spark.mccl.shm.disable=1. May be repeated.")
  private Map<String, String> conf = new LinkedHashMap<>();

  /** Picocli calls this. */
  public DemoCommand() {}

  @Override
  public Integer call() throws IOException, InterruptedException {
    PrintWriter err = spec.commandLine().getErr();
    Settings settings = checkedSettings();
    settings.warnings().forEach(text -> err.println("warning: " + text));
    // Executors run in folders of their own.
    settings
        .get(SettingsTable.CONF_FILE)
        .map(file -> Path.of(file).toAbsolutePath().toString())
        .ifPresent(file -> conf.put(SettingsTable.CONF_FILE.sparkKey(), file));

    Path examples = Path.of(System.getProperty("jccl.home", ".")).resolve("examples");
    if (!Files.exists(examples.resolve(SparkHome.EXAMPLES_JAR))) {
      throw new IOException(
          "%s is missing. Run bin/jccl demo, or mvn package, where the checkout is writable."
              .formatted(examples.resolve(SparkHome.EXAMPLES_JAR)));
    }
    SparkHome home = SparkHome.create(examples);
    err.println("Starting Spark with 2 executors on this machine...");
    boolean succeeded =
        ProcessTree.run(home.submit("io.jccl.examples.Digits", conf), TIME_LIMIT, home::delete);
    if (succeeded && settings.get(SettingsTable.DEBUG).isEmpty()) {
      home.delete();
    } else {
      err.println((succeeded ? "" : "jccl: the demo failed. ") + home.keepOnlyLogs());
    }
    return succeeded ? ExitCode.OK : ExitCode.SOFTWARE;
  }

  /** The executors will have this environment, so all their settings can be checked here. */
  private Settings checkedSettings() {
    for (String key : conf.keySet()) {
      if (!key.startsWith("spark.")) {
        throw new ParameterException(
            spec.commandLine(),
            "--conf takes Spark keys, such as spark.mccl.shm.disable, but got "
                + Settings.quote(key));
      }
    }
    Map<String, String> ours =
        conf.entrySet().stream()
            .filter(entry -> OUR_KEY.matcher(entry.getKey()).lookingAt())
            .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
    return Settings.resolve(
        Map.of(),
        new Launcher() {
          @Override
          public String settingsOrigin() {
            return "--conf";
          }

          @Override
          public Map<String, String> settings() {
            return ours;
          }
        });
  }
}
