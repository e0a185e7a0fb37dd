package io.jccl.tools.demo;

import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.spi.Launcher;
import io.jccl.tools.common.Subcommand;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ArgGroup;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;

/**
 * Submits the digits example, or one for the user's own table, to a cluster that lives for this one
 * run.
 */
@Command(
    name = "demo",
    description =
        "Trains a classifier on two Spark executors on this machine: of handwritten digits, or of your own table.")
public final class DemoCommand extends Subcommand implements Callable<Integer> {
  private static final Duration TIME_LIMIT = Duration.ofMinutes(10);
  private static final Duration TIME_LIMIT_FOR_OWN_DATA = Duration.ofHours(1);
  private static final String REPORT = "report.html";
  private static final Pattern OUR_KEY = Pattern.compile("spark\\.[mhj]ccl\\.");

  @Option(
      names = "--conf",
      paramLabel = "KEY=VALUE",
      description = "A Spark setting, such as spark.mccl.shm.disable=1. May be repeated.")
  private Map<String, String> conf = new LinkedHashMap<>();

  @Option(
      names = "--framework",
      paramLabel = "NAME",
      description = "What trains the network: dl4j, which is the default, or pytorch.")
  private Framework framework = Framework.DL4J;

  @ArgGroup(exclusive = false)
  private @Nullable OwnData ownData;

  @Option(
      names = "--report",
      paramLabel = "FILE",
      description = "Writes the training report here, as HTML.")
  private @Nullable Path report;

  @SuppressWarnings("NullAway.Init") // Set by picocli.
  static final class OwnData {
    @Option(
        names = "--data",
        required = true,
        paramLabel = "FILE",
        description = "A CSV file with a header, or a Parquet file or folder.")
    Path file;

    @Option(
        names = "--label",
        required = true,
        paramLabel = "COLUMN",
        description = "The column to predict from all the others.")
    String label;
  }

  /** Picocli calls this. */
  public DemoCommand() {}

  @Override
  public Integer call() throws IOException, InterruptedException {
    checkFiles();
    Settings settings = checkedSettings();
    settings.warnings().forEach(this::warn);
    // Executors have working directories of their own, so the path must be absolute.
    settings
        .get(SettingsTable.CONF_FILE)
        .map(file -> Path.of(file).toAbsolutePath().toString())
        .ifPresent(file -> conf.put(SettingsTable.CONF_FILE.sparkKey(), file));

    var files = new DemoFiles(Path.of(System.getProperty("jccl.home", ".")), framework);
    SparkHome home = SparkHome.create(files);
    err().println("Starting Spark with 2 executors on this machine...");
    int status =
        ProcessTree.run(
            job(home, files), ownData == null ? TIME_LIMIT : TIME_LIMIT_FOR_OWN_DATA, home::delete);
    // The submitted program exits with USAGE once it has printed what is wrong with the user's
    // data. That does not count as a failure here, since Spark's logs would add nothing.
    boolean failed = status != ExitCode.OK && status != ExitCode.USAGE;
    if (status == ExitCode.OK && report != null) {
      Files.write(report, Files.readAllBytes(home.folder().resolve(REPORT)));
    }
    if (failed || settings.get(SettingsTable.DEBUG).isPresent()) {
      err().println((failed ? "jccl: the demo failed. " : "") + home.keepOnlyLogs());
    } else {
      home.delete();
    }
    return failed ? ExitCode.SOFTWARE : status;
  }

  private ProcessBuilder job(SparkHome home, DemoFiles files) throws IOException {
    if (ownData == null) {
      String digits = home.link(files.digits());
      return home.submit(framework.digitsProgram, List.of(digits, REPORT), conf);
    }
    return home.submit(
        "io.jccl.demo.TableDemo",
        List.of(home.link(ownData.file), REPORT, ownData.label, framework.tableClassifier),
        conf);
  }

  /** Checks the paths before training, so that no run is lost to a mistyped one. */
  private void checkFiles() throws IOException {
    if (ownData != null && !Files.isReadable(ownData.file)) {
      throw badFile(
          "--data", ownData.file, Files.exists(ownData.file) ? "cannot be read" : "does not exist");
    }
    if (ownData != null && !Files.isRegularFile(ownData.file) && !Files.isDirectory(ownData.file)) {
      throw badFile("--data", ownData.file, "is a pipe or a device, which Spark cannot read twice");
    }
    if (report == null) {
      return;
    }
    if (Files.isDirectory(report)) {
      throw badFile("--report", report, "is a folder; give a file's name");
    }
    boolean exists = Files.exists(report);
    if (exists && ownData != null && Files.isSameFile(report, ownData.file)) {
      throw badFile("--report", report, "is the data, which it would overwrite");
    }
    Path folder = report.toAbsolutePath().resolveSibling("");
    if (!Files.isDirectory(folder) || !Files.isWritable(exists ? report : folder)) {
      throw badFile(
          "--report", report, "cannot be written: its folder is missing, or it is read-only");
    }
  }

  private ParameterException badFile(String option, Path file, String fault) {
    return usage("%s %s %s", option, Settings.quote(file.toString()), fault);
  }

  /** The executors inherit this process's environment, so their settings can be checked here. */
  private Settings checkedSettings() {
    for (String key : conf.keySet()) {
      if (!key.startsWith("spark.")) {
        throw usage(
            "--conf takes Spark keys, such as spark.mccl.shm.disable, but got %s",
            Settings.quote(key));
      }
    }
    Map<String, String> ours =
        conf.entrySet().stream()
            .filter(entry -> OUR_KEY.matcher(entry.getKey()).lookingAt())
            .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
    return Settings.resolve(Map.of(), new ConfLauncher("--conf", ours));
  }

  /** A launcher that only supplies settings. */
  private record ConfLauncher(String settingsOrigin, Map<String, String> settings)
      implements Launcher {}
}
