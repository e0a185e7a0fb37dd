package io.jccl.spark;

import io.jccl.Communicator;
import io.jccl.spark.internal.executor.TaskRank;
import io.jccl.spark.internal.job.SparkCluster;
import java.util.Map;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;

/**
 * The entry points for Spark programs: {@link #on} on the driver, and {@link #communicator} in a
 * barrier task of your own.
 */
public final class Jccl {
  private Jccl() {}

  /** Prepares to run a function on ranks that each hold a part of the data. */
  public static <T> Runner<T> on(Dataset<T> data) {
    return new Runner<>(SparkCluster.on(data));
  }

  /** Prepares to run a function on ranks that each hold a part of the data. */
  public static <T> Runner<T> on(JavaRDD<T> data) {
    return new Runner<>(SparkCluster.on(data));
  }

  /**
   * Joins the tasks of the current barrier stage, with the partition id as the rank. Every task
   * must call this, on its own thread; the n-th calls of all tasks form one communicator. One that
   * is still open when its task ends is closed, after an abort if the task failed.
   *
   * @throws IllegalStateException outside a barrier task, or if the plugin is not loaded
   */
  public static Communicator communicator() {
    return communicator(Map.of());
  }

  /** As {@link #communicator()}, with settings by name that override all other sources. */
  public static Communicator communicator(Map<String, String> options) {
    return TaskRank.current().join(options);
  }
}
