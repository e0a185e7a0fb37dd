package io.jccl.spark.internal.executor;

import io.jccl.JcclException;
import io.jccl.internal.launch.Cluster;
import io.jccl.internal.log.Version;
import io.jccl.spark.internal.wire.DriverEndpoints;
import io.jccl.spark.internal.wire.Request;
import io.jccl.spark.internal.wire.Versions;
import java.util.List;
import java.util.Objects;
import org.apache.spark.SparkEnv;
import org.apache.spark.internal.plugin.PluginMessage;
import org.apache.spark.rpc.RpcEndpointRef;
import org.jspecify.annotations.Nullable;
import scala.reflect.ClassTag$;

/** Sends {@link Request}s from a task to JCCL's endpoint on the driver. */
public final class DriverLink {
  private record Link(SparkEnv env, RpcEndpointRef endpoint) {}

  /** A JVM in local mode may see several SparkContexts in turn, so the link names its own. */
  private static volatile @Nullable Link link;

  private DriverLink() {}

  /** Whether a task of this executor has reached the endpoint. */
  public static boolean isConnected() {
    Link known = link;
    return known != null && known.env.equals(SparkEnv.get());
  }

  /**
   * Returns the endpoint. A driver with another version of JCCL is refused here and not when the
   * executor starts, so that jobs without JCCL still run.
   */
  private static RpcEndpointRef endpoint() {
    if (!isConnected()) {
      SparkEnv env = SparkEnv.get();
      RpcEndpointRef endpoint;
      try {
        endpoint = DriverEndpoints.find(env, Request.ENDPOINT);
      } catch (Exception e) {
        throw noAnswer(e);
      }
      String ofDriver = String.valueOf(ask(endpoint, Request.VERSION));
      String mismatch = Versions.mismatch(ofDriver, env.executorId(), Version.TEXT).orElse(null);
      if (mismatch != null) {
        throw new IllegalStateException(mismatch);
      }
      link = new Link(env, endpoint);
    }
    return Objects.requireNonNull(link).endpoint;
  }

  /** Waits for the answer for at most {@code spark.rpc.askTimeout}. */
  public static @Nullable Object ask(Request request, Object... arguments) {
    return ask(endpoint(), request, arguments);
  }

  private static @Nullable Object ask(
      RpcEndpointRef endpoint, Request request, Object... arguments) {
    try {
      return endpoint.askSync(messageOf(request, arguments), ClassTag$.MODULE$.AnyRef());
    } catch (Exception e) {
      throw noAnswer(e);
    }
  }

  /** Returns whether an inbox from {@code Inboxes.openForPresence} is still open on the driver. */
  public static boolean isOpen(String inboxAddress) {
    return ask(Request.QUERY, inboxAddress, List.of()) != null;
  }

  /** Sends a request, and does not wait for it to arrive. */
  static void send(Request request, Object... arguments) {
    endpoint().send(messageOf(request, arguments));
  }

  private static PluginMessage messageOf(Request request, Object... arguments) {
    return new PluginMessage(Request.ENDPOINT, request.with(arguments));
  }

  static JcclException noAnswer(Exception cause) {
    if (cause instanceof InterruptedException interrupt) {
      return Cluster.cancelledBy(interrupt);
    }
    return new JcclException(
        "Executor %s got no answer from the driver: %s"
            .formatted(SparkEnv.get().executorId(), cause),
        cause);
  }
}
