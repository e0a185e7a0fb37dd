package io.jccl.ray.internal;

import io.jccl.internal.launch.Cluster;
import io.jccl.internal.launch.RankFailure;
import io.jccl.internal.launch.SerializedFailure;
import io.jccl.internal.settings.HostIdentity;
import io.jccl.spi.Launcher;
import java.io.Serializable;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.apache.commons.lang3.SerializationUtils;
import org.jspecify.annotations.Nullable;

/**
 * The actor in which a rank runs, on a thread of its own. An actor cannot call the driver, so the
 * driver always has a call of {@link #poll} under way. Ray calls the public methods.
 */
public final class RankActor {
  /** A poll returns after this time at the latest, which shows the driver that the actor lives. */
  static final Duration POLL_TIME = Duration.ofSeconds(1);

  private final BlockingQueue<byte[]> messages = new LinkedBlockingQueue<>();
  private final BlockingQueue<byte[]> replies = new LinkedBlockingQueue<>();
  private boolean hasReported;

  /** The work of one actor, which returns the actor's last message to the driver. */
  interface Work extends Serializable {
    ActorMessage run(RankActor actor) throws Exception;
  }

  /** Starts the serialized {@link Work}. */
  public RankActor(byte[] work) {
    tell(
        new ActorMessage.Started(
            "process %s on %s".formatted(Launcher.NONE.executorId(), HostIdentity.machineName())));
    new Thread(() -> run(work), "jccl-rank").start();
  }

  private void run(byte[] work) {
    try {
      tell(SerializationUtils.<Work>deserialize(work).run(this));
    } catch (Throwable error) {
      report(RankFailure.of(-1, "an actor failed", error, false));
    }
  }

  /** Returns the next message, serialized, or null if none has come in time. */
  public byte @Nullable [] poll() throws InterruptedException {
    return messages.poll(POLL_TIME.toMillis(), TimeUnit.MILLISECONDS);
  }

  /** Gives the waiting rank a serialized reply. */
  public void reply(byte[] reply) {
    replies.add(reply);
  }

  private void tell(ActorMessage message) {
    messages.add(SerializationUtils.serialize(message));
  }

  /** Tells the driver of the first failure, and ignores later ones. */
  void report(RankFailure failure) {
    if (!hasReported) {
      hasReported = true;
      tell(new ActorMessage.Threw(SerializedFailure.of(failure, SerializationUtils::serialize)));
    }
  }

  /**
   * Sends the driver a message, and returns its reply. The wait needs no limit, since the driver
   * either replies or ends this actor.
   */
  @Nullable Object ask(ActorMessage message) {
    tell(message);
    try {
      return SerializationUtils.deserialize(replies.take());
    } catch (InterruptedException e) {
      throw Cluster.cancelledBy(e);
    }
  }
}
