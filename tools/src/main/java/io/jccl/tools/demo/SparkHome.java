package io.jccl.tools.demo;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.commons.io.FilenameUtils;
import org.apache.commons.lang3.StringUtils;

/**
 * A Spark installation in a temporary folder, made of links to Maven's jars. Spark writes only
 * there, and never sees the checkout's path, whose commas or wildcards it would misread.
 */
record SparkHome(Path folder) {
  /** The packages that spark-submit would open. Spark opens them for executors itself. */
  private static final List<String> OPENED =
      List.of("java.lang", "java.lang.invoke", "java.net", "java.nio", "java.util", "sun.nio.ch");

  static SparkHome create(DemoFiles files) throws IOException {
    Path demoJar = files.demoJar();
    List<Path> applicationJars = files.applicationJars();
    Path temporary =
        Path.of(
            StringUtils.defaultIfBlank(System.getenv("TMPDIR"), FileUtils.getTempDirectoryPath()));
    Path folder = Files.createTempDirectory(temporary, "jccl-demo-").toAbsolutePath();
    Files.createSymbolicLink(folder.resolve("jars"), files.sparkJars().toRealPath());
    Path application = Files.createDirectory(folder.resolve("application"));
    for (Path jar : applicationJars) {
      Files.createSymbolicLink(application.resolve(jar.getFileName()), jar.toRealPath());
    }
    Files.createSymbolicLink(folder.resolve("demo.jar"), demoJar.toRealPath());
    Files.createDirectory(folder.resolve("tmp"));
    Path conf = Files.createDirectory(folder.resolve("conf"));
    for (String name : List.of("spark-defaults.conf", "log4j2.properties")) {
      try (InputStream resource = SparkHome.class.getResourceAsStream(name)) {
        Files.copy(resource, conf.resolve(name));
      }
    }
    return new SparkHome(folder);
  }

  /**
   * Makes a symbolic link to the data and returns the link's name. Spark would expand wildcards in
   * the file's own name, and skip a name that starts with an underscore. The link keeps the
   * extension, which tells Spark the compression.
   */
  String link(Path data) throws IOException {
    String ending = FilenameUtils.getExtension(data.toString()).toLowerCase(Locale.ROOT);
    String name = ending.matches("[a-z0-9]+") ? "data." + ending : "data";
    Files.createSymbolicLink(folder.resolve(name), data.toRealPath());
    return name;
  }

  /**
   * Builds the spark-submit command for a {@code local-cluster}, which has a master and two workers
   * in the driver's JVM, and a JVM for each executor.
   */
  ProcessBuilder submit(String mainClass, List<String> arguments, Map<String, String> conf)
      throws IOException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    OPENED.forEach(name -> command.add("--add-opens=java.base/" + name + "=ALL-UNNAMED"));
    command.addAll(List.of("-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"));
    command.add("-Djava.io.tmpdir=" + folder.resolve("tmp"));
    command.addAll(List.of("-cp", "conf" + File.pathSeparator + "jars/*"));
    command.add("org.apache.spark.deploy.SparkSubmit");
    command.addAll(List.of("--master", "local-cluster[2,1,4096]", "--jars", applicationJars()));
    conf.forEach((key, value) -> command.addAll(List.of("--conf", key + "=" + value)));
    command.addAll(List.of("--class", mainClass, folder.resolve("demo.jar").toUri().toString()));
    command.addAll(arguments);

    ProcessBuilder builder = new ProcessBuilder(command).directory(folder.toFile()).inheritIO();
    Map<String, String> environment = builder.environment();
    // These variables are removed so that the user's own Spark and Hadoop installations cannot
    // affect the demo.
    environment.keySet().removeIf(name -> name.matches("(SPARK|HADOOP|YARN)_.*"));
    environment.put("SPARK_HOME", folder.toString());
    environment.put("SPARK_LOCAL_IP", "127.0.0.1");
    environment.put("SPARK_SCALA_VERSION", "2.12");
    environment.put("OMP_NUM_THREADS", "1");
    return builder;
  }

  private String applicationJars() throws IOException {
    try (Stream<Path> jars = Files.list(folder.resolve("application"))) {
      return jars.map(jar -> jar.toUri().toString()).sorted().collect(Collectors.joining(","));
    }
  }

  /** Deletes scratch files and the executors' copies of the jars, and says where the logs are. */
  String keepOnlyLogs() throws IOException {
    FileUtils.deleteQuietly(folder.resolve("tmp").toFile());
    try (Stream<Path> files = Files.walk(folder)) {
      for (Path jar : files.filter(file -> file.toString().endsWith(".jar")).toList()) {
        Files.deleteIfExists(jar);
      }
    }
    return "The logs are in %s: spark.log, and the executors' under work/.".formatted(folder);
  }

  /** Deletes the links, and not what they point to. */
  void delete() {
    FileUtils.deleteQuietly(folder.toFile());
  }
}
