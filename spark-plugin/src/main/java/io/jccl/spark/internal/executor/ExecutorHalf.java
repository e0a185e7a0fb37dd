package io.jccl.spark.internal.executor;

import io.jccl.JcclException;
import io.jccl.internal.log.Version;
import io.jccl.spark.internal.wire.Plugins;
import io.jccl.spark.internal.wire.Request;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Gives tasks the plugin's line to the driver. Plugin and tasks share a class loader. */
public final class ExecutorHalf implements ExecutorPlugin {
  private record Loaded(PluginContext context, Metrics metrics, String driverVersion) {}

  private static final AtomicReference<@Nullable Loaded> LOADED = new AtomicReference<>();

  private @Nullable Loaded own;

  @Override
  public void init(PluginContext context, Map<String, String> extraConf) {
    Object driverVersion = ask(context, Request.GREET, context.executorID(), Version.TEXT);
    own = new Loaded(context, new Metrics(context.metricRegistry()), String.valueOf(driverVersion));
    LOADED.set(own);
  }

  @Override
  public void shutdown() {
    LOADED.compareAndSet(own, null);
  }

  /** Another version is refused here and not at the start, so that jobs without JCCL still run. */
  static PluginContext context() {
    Loaded loaded = Plugins.requireLoaded(LOADED.get());
    Plugins.requireSameVersion(loaded.driverVersion, loaded.context.executorID(), Version.TEXT);
    return loaded.context;
  }

  static Metrics metrics() {
    return Plugins.requireLoaded(LOADED.get()).metrics;
  }

  /** Does not wait, so a message that is lost stays so. */
  static void send(Request request, Object... arguments) {
    try {
      context().send(request.with(arguments));
    } catch (IOException e) {
      LoggerFactory.getLogger("io.jccl").warn("The driver did not get a message: {}", request, e);
    }
  }

  /** Waits for the answer, at most {@code spark.rpc.askTimeout}. */
  static @Nullable Object ask(Request request, Object... arguments) {
    return ask(context(), request, arguments);
  }

  private static @Nullable Object ask(PluginContext context, Request request, Object... arguments) {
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
