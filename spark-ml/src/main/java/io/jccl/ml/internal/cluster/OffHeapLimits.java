package io.jccl.ml.internal.cluster;

import java.util.ArrayList;
import java.util.List;
import org.apache.spark.SparkConf;

/**
 * Compares what training needs outside the heap with an executor's limits, so that the user is
 * warned before the executor is killed.
 */
final class OffHeapLimits {
  private static final long MIB = 1 << 20;

  /**
   * This covers the JVM's own memory, Spark's network buffers and the framework's libraries.
   * docs/cluster.md has the measurements.
   */
  private static final long EXECUTOR_BYTES = 375 * MIB;

  private OffHeapLimits() {}

  /**
   * Returns a warning for each limit that is too low.
   *
   * @param rankBytes what all ranks of one executor need
   * @param physicalLimit JavaCPP's limit on the whole process, or 0 for none
   */
  static List<String> shortfalls(
      long rankBytes, SparkConf conf, long heapBytes, long physicalLimit) {
    long needMib = (EXECUTOR_BYTES + rankBytes) / MIB;
    long advisedMib = needMib + needMib / 4;
    long overheadMib = overheadMib(conf, org.apache.spark.package$.MODULE$.SPARK_VERSION());
    String need =
        "Training needs about %d MiB off the heap of an executor, but ".formatted(needMib);
    List<String> warnings = new ArrayList<>();
    boolean inDriver = conf.get("spark.master", "").matches("local(\\[.*)?");
    if (needMib > overheadMib && !inDriver) {
      warnings.add(
          need
              + ("its overhead is %d MiB, past which YARN and Kubernetes kill it. Set"
                      + " spark.executor.memoryOverhead=%dm")
                  .formatted(overheadMib, advisedMib));
    }
    if (physicalLimit > 0 && heapBytes / MIB + needMib > physicalLimit / MIB) {
      warnings.add(
          need
              + ("JavaCPP limits the whole process, with its heap, to %d MiB. Add"
                      + " -Dorg.bytedeco.javacpp.maxphysicalbytes=%dm to"
                      + " spark.executor.extraJavaOptions")
                  .formatted(physicalLimit / MIB, heapBytes / MIB + advisedMib));
    }
    return warnings;
  }

  /** Returns the memory that the cluster manager allows an executor beyond its heap. */
  static long overheadMib(SparkConf conf, String sparkVersion) {
    double defaultFactor =
        conf.get("spark.master", "").startsWith("k8s:")
            ? conf.getDouble("spark.kubernetes.memoryOverheadFactor", 0.1)
            : 0.1;
    double byFactor =
        conf.getDouble("spark.executor.memoryOverheadFactor", defaultFactor)
            * conf.getSizeAsMb("spark.executor.memory", "1g");
    // Spark 3 ignores the setting for the minimum.
    long leastMib =
        sparkVersion.startsWith("3.")
            ? 384
            : conf.getSizeAsMb("spark.executor.minMemoryOverhead", "384m");
    return conf.getSizeAsMb(
        "spark.executor.memoryOverhead", Math.max(leastMib, (long) byFactor) + "m");
  }
}
