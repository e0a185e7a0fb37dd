package io.jccl.spark;

import io.jccl.spark.internal.driver.JcclDriverPlugin;
import io.jccl.spark.internal.executor.JcclExecutorPlugin;
import io.jccl.spark.internal.wire.Request;
import java.util.Map;
import org.apache.spark.SparkContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.api.plugin.SparkPlugin;

/** JCCL's plugin, which also keeps the latest unique id as it crossed Spark's RPC. */
public final class RecordingPlugin implements SparkPlugin {
  private static volatile byte[] latestId;

  static byte[] latestId() {
    return latestId;
  }

  @Override
  public DriverPlugin driverPlugin() {
    var real = new JcclDriverPlugin();
    return new DriverPlugin() {
      @Override
      public Map<String, String> init(SparkContext spark, PluginContext context) {
        return real.init(spark, context);
      }

      @Override
      public Object receive(Object message) {
        if (Request.kindOf(message) == Request.PUBLISH_ID) {
          latestId = (byte[]) Request.argumentsOf(message).get(3);
        }
        return real.receive(message);
      }

      @Override
      public void shutdown() {
        real.shutdown();
      }
    };
  }

  @Override
  public ExecutorPlugin executorPlugin() {
    return new JcclExecutorPlugin();
  }
}
