package io.jccl.spark;

import io.jccl.spark.internal.driver.JcclDriverPlugin;
import io.jccl.spark.internal.executor.JcclExecutorPlugin;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.SparkPlugin;

/** The class to name in {@code spark.plugins}. Programs do not call it, but use {@link Jccl}. */
public final class JcclPlugin implements SparkPlugin {
  /** Spark calls this. */
  public JcclPlugin() {}

  @Override
  public DriverPlugin driverPlugin() {
    return new JcclDriverPlugin();
  }

  @Override
  public ExecutorPlugin executorPlugin() {
    return new JcclExecutorPlugin();
  }
}
