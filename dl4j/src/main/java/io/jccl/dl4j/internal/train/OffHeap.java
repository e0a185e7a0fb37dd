package io.jccl.dl4j.internal.train;

import io.jccl.dl4j.internal.data.RowLayout;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.Parameter;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.SparkConf;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Estimates what training needs outside the heap, before a container's limit finds out. */
public final class OffHeap {
  private static final long MIB = 1 << 20;

  /** The JVM's own memory, Spark's network buffers and ND4J's libraries. */
  private static final long EXECUTOR_BYTES = 320 * MIB;

  /** A rank has the weights, their gradient, a second one to accumulate in, and a temporary. */
  private static final int WEIGHT_COPIES = 4;

  /** The activations, their gradients, and the layers' working memory. */
  private static final int ACTIVATION_COPIES = 4;

  private OffHeap() {}

  /**
   * An upper estimate.
   *
   * @param shards the ranks among which the updater's state is split
   */
  public static long bytesPerRank(
      Network network, RowLayout layout, int batchSize, int shards, boolean compressed) {
    INDArray weights = network.model().params();
    long activations =
        network.activations(layout.allocate(1).features()).stream()
            .mapToLong(INDArray::length)
            .sum();
    long values =
        WEIGHT_COPIES * weights.length()
            + 2 * Parameter.stateLengthOf(network) / shards
            + ACTIVATION_COPIES * activations * batchSize;
    return weights.dataType().width() * values
        + (compressed ? (Float.BYTES + Short.BYTES) * weights.length() : 0);
  }

  /**
   * A warning for each limit that is too low.
   *
   * @param rankBytes for all ranks of one executor
   * @param physicalLimit JavaCPP's limit on the whole process; 0 for none
   */
  public static List<String> shortfalls(
      long rankBytes, SparkConf conf, long heapBytes, long physicalLimit) {
    long needMib = (EXECUTOR_BYTES + rankBytes) / MIB;
    long advisedMib = needMib + needMib / 4;
    double share =
        conf.getDouble("spark.executor.memoryOverheadFactor", 0.1)
            * conf.getSizeAsMb("spark.executor.memory", "1g");
    long overheadMib =
        conf.getSizeAsMb("spark.executor.memoryOverhead", Math.max(384, (long) share) + "m");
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
              + ("JavaCPP limits heap and all to %d MiB. Add"
                      + " -Dorg.bytedeco.javacpp.maxphysicalbytes=%dm to"
                      + " spark.executor.extraJavaOptions")
                  .formatted(physicalLimit / MIB, heapBytes / MIB + advisedMib));
    }
    return warnings;
  }
}
