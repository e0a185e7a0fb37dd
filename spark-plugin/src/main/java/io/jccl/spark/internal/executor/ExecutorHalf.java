package io.jccl.spark.internal.executor;

import io.jccl.JcclException;
import io.jccl.spark.internal.wire.Plugins;
import io.jccl.spark.internal.wire.Request;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.jspecify.annotations.Nullable;

/** Gives tasks the plugin's line to the driver. Plugin and tasks share a class loader. */
public final class ExecutorHalf implements ExecutorPlugin {
  private static final AtomicReference<@Nullable PluginContext> LOADED = new AtomicReference<>();

  private @Nullable PluginContext own;

  @Override
  public void init(PluginContext context, Map<String, String> extraConf) {
    own = context;
    LOADED.set(context);
  }

  @Override
  public void shutdown() {
    LOADED.compareAndSet(own, null);
  }

  static PluginContext context() {
    return Plugins.requireLoaded(LOADED.get());
  }

  /** Waits for the answer, at most {@code spark.rpc.askTimeout}. */
  static @Nullable Object ask(Request request, Object... arguments) {
    PluginContext context = context();
    try {
      return context.ask(request.with(arguments));
    } catch (Exception e) {
      if (e instanceof InterruptedException) {
        Thread.currentThread().interrupt();
      }
      throw new JcclException(
          "Executor %s got no answer from the driver: %s".formatted(context.executorID(), e), e);
    }
  }
}
