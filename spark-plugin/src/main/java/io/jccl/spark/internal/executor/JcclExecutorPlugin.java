package io.jccl.spark.internal.executor;

import io.jccl.JcclException;
import io.jccl.internal.log.Version;
import io.jccl.spark.internal.wire.ClassPathLayout;
import io.jccl.spark.internal.wire.PluginChecks;
import io.jccl.spark.internal.wire.Request;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import scala.Option;

/**
 * The plugin on an executor. It keeps Spark's context for the plugin, through which tasks reach the
 * driver.
 */
public final class JcclExecutorPlugin implements ExecutorPlugin {
  /**
   * This holds the plugin's context and the driver's version. Its types are not JCCL's, so that a
   * copy of this class in another class loader can read it.
   */
  private static final AtomicReference<Map.@Nullable Entry<PluginContext, String>> LOADED =
      new AtomicReference<>();

  /** This instance's entry in {@link #LOADED}, so that its shutdown clears no newer one. */
  private Map.@Nullable Entry<PluginContext, String> published;

  @Override
  public void init(PluginContext context, Map<String, String> extraConf) {
    String layoutProblem =
        ClassPathLayout.problem(Thread.currentThread().getContextClassLoader()).orElse("");
    Object driverVersion =
        ask(context, Request.GREET, context.executorID(), Version.TEXT, layoutProblem);
    RankMetrics.register(context.metricRegistry());
    published = Map.entry(context, String.valueOf(driverVersion));
    LOADED.set(published);
  }

  @Override
  public void shutdown() {
    LOADED.compareAndSet(published, null);
  }

  /**
   * Returns the plugin's context and the driver's version of JCCL, or null if Spark has not started
   * this copy of the class. Copies in other class loaders call this method by reflection.
   */
  public static Map.@Nullable Entry<PluginContext, String> loaded() {
    return LOADED.get();
  }

  /**
   * Spark 4 gives the tasks of each session a class loader of their own. With {@code
   * userClassPathFirst} that loader defines JCCL a second time if the session holds its jar, as
   * every session does on YARN. Spark starts only the copy in the executor's default loader.
   */
  @SuppressWarnings("unchecked") // The method called is loaded().
  private static Map.@Nullable Entry<PluginContext, String> loadedInDefaultLoader() {
    Option<ClassLoader> loader = SparkEnv.get().serializer().defaultClassLoader();
    if (loader.isEmpty()) {
      return null;
    }
    try {
      Class<?> started = loader.get().loadClass(JcclExecutorPlugin.class.getName());
      return (Map.Entry<PluginContext, String>) started.getMethod("loaded").invoke(null);
    } catch (ReflectiveOperationException notThere) {
      return null;
    }
  }

  /**
   * Returns the plugin's context. A driver with another version of JCCL is refused here and not
   * when the executor starts, so that jobs without JCCL still run.
   */
  static PluginContext context() {
    Map.Entry<PluginContext, String> here = loaded();
    Map.Entry<PluginContext, String> plugin =
        PluginChecks.requireLoaded(here == null ? loadedInDefaultLoader() : here);
    PluginChecks.requireSameVersion(plugin.getValue(), plugin.getKey().executorID(), Version.TEXT);
    return plugin.getKey();
  }

  /** Has the driver log a report. It does not wait, since a network thread may call it. */
  static void reportStall(TaskContext task, String report) {
    try {
      context().send(Request.STALL.with(task.stageId(), report));
    } catch (IOException e) {
      LoggerFactory.getLogger("io.jccl").warn("The driver did not get this report: {}", report, e);
    }
  }

  /**
   * Sends a request to the driver, and waits for the answer for at most {@code
   * spark.rpc.askTimeout}.
   */
  public static @Nullable Object ask(Request request, Object... arguments) {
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
