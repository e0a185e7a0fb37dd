package io.jccl.spark;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;

/**
 * Two executor JVMs with two slots each, on loopback. As on a real cluster, they start with Spark's
 * jars alone and get JCCL, the framework and the tests as application jars.
 */
public final class LocalCluster {
  private static final Pattern APPLICATION_JAR =
      Pattern.compile(
          "/jccl-[^/]*\\.jar$|/org/(nd4j|deeplearning4j|bytedeco)/|/ai/djl/|/net/java/dev/jna/");

  private LocalCluster() {}

  /** Session options that keep any master on loopback. */
  public static SparkSession.Builder on(String master) throws IOException {
    Files.createDirectories(home().resolve("jars"));
    return SparkSession.builder()
        .master(master)
        .config("spark.ui.enabled", false)
        .config("spark.mccl.socket.ifname", "=lo");
  }

  /** Returns once all four slots are there. A later wait for slots is short. */
  public static SparkSession start() throws IOException {
    return start(Map.of());
  }

  public static SparkSession start(Map<String, String> conf) throws IOException {
    SparkSession.Builder builder = builder("local-cluster[2,2,1024]");
    conf.forEach(builder::config);
    SparkSession spark = builder.getOrCreate();
    Jccl.on(JavaSparkContext.fromSparkContext(spark.sparkContext()).parallelize(List.of(), 4))
        .option("JCCL_SLOT_TIMEOUT", "120")
        .run((communicator, rows) -> communicator.rank());
    return spark;
  }

  /** Session options with which executors can start. */
  public static SparkSession.Builder builder(String master) throws IOException {
    return withDefaultTimeout(master).config("spark.jccl.slot.timeout", 1);
  }

  /** As {@link #builder}, but jobs wait for slots as long as a user's do. */
  static SparkSession.Builder withDefaultTimeout(String master) throws IOException {
    FileUtils.deleteDirectory(home().toFile());
    SparkSession.Builder builder = on(master);
    List<String> applicationJars = new ArrayList<>(List.of(System.getProperty("tests.jar")));
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator)) {
      Path jar = Path.of(entry);
      if (APPLICATION_JAR.matcher(entry).find()) {
        applicationJars.add(jar.toUri().toString());
      } else if (entry.endsWith(".jar")) {
        Files.createSymbolicLink(home().resolve("jars").resolve(jar.getFileName()), jar);
      }
    }
    return builder
        .config("spark.jars", String.join(",", applicationJars))
        .config("spark.plugins", JcclPlugin.class.getName())
        .config(
            "spark.metrics.conf.executor.sink.jmx.class", "org.apache.spark.metrics.sink.JmxSink")
        .config("spark.executor.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC");
  }

  /** The jars that executors get with the application, for a test that places them otherwise. */
  public static List<String> applicationJars() {
    return Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
        .filter(entry -> APPLICATION_JAR.matcher(entry).find())
        .toList();
  }

  /** What the driver has logged in this JVM so far. */
  public static String driverLog() throws IOException {
    return Files.readString(Path.of("target/test-driver.log"));
  }

  private static Path home() {
    return Path.of(System.getenv("SPARK_HOME"));
  }
}
