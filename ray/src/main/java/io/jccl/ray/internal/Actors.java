package io.jccl.ray.internal;

import io.jccl.internal.failure.Timeouts;
import io.jccl.internal.launch.Cluster;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.ray.internal.ActorMessage.Gone;
import io.jccl.ray.internal.ActorMessage.Started;
import io.ray.api.ActorHandle;
import io.ray.api.ObjectRef;
import io.ray.api.Ray;
import io.ray.api.call.ActorCreator;
import io.ray.api.exception.RayException;
import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.apache.commons.lang3.SerializationException;
import org.apache.commons.lang3.SerializationUtils;
import org.jspecify.annotations.Nullable;

/** The driver's handles on the actors of one job. Closing ends them all. */
final class Actors implements AutoCloseable {
  /** Ray's waits ignore an interrupt, so they are this short. */
  private static final int WAIT_MILLIS = 100;

  private final ActorPlan plan;
  private final Duration heartbeatTimeout;
  private final List<Actor> alive = new ArrayList<>();
  private int nextNumber;

  record Heard(Actor actor, ActorMessage message) {}

  static final class Actor {
    /** The actors of a job are numbered from 0, in the order in which they were asked for. */
    final int number;

    private final ActorHandle<RankActor> handle;
    private final SilenceTimer silence;
    private ObjectRef<byte[]> poll;
    private @Nullable String place;
    private long startedNanos;

    private Actor(int number, ActorHandle<RankActor> handle, SilenceTimer silence) {
      this.number = number;
      this.handle = handle;
      this.silence = silence;
      poll = handle.task(RankActor::poll).remote();
    }

    boolean hasStarted() {
      return place != null;
    }

    String place() {
      return place == null ? "not yet started" : place;
    }

    Duration age() {
      return hasStarted() ? Duration.ofNanos(System.nanoTime() - startedNanos) : Duration.ZERO;
    }

    void reply(@Nullable Object reply) {
      handle.task(RankActor::reply, SerializationUtils.serialize((Serializable) reply)).remote();
    }
  }

  Actors(ActorPlan plan) {
    this.plan = plan;
    heartbeatTimeout = plan.settings().get(SettingsTable.HEARTBEAT_TIMEOUT);
  }

  /** Asks Ray for an actor, which starts once there is room. */
  void start(RankActor.Work work, UnaryOperator<ActorCreator<RankActor>> placement) {
    byte[] bytes;
    try {
      bytes = SerializationUtils.serialize(work);
    } catch (SerializationException e) {
      throw new IllegalArgumentException(
          "The function or its rows cannot be sent to an actor: " + e.getCause(), e);
    }
    // The second thread takes replies while the first is in a poll.
    ActorCreator<RankActor> creator =
        Ray.actor(RankActor::new, bytes)
            .setResource("CPU", (double) plan.cpus())
            .setMaxConcurrency(2);
    alive.add(
        new Actor(
            nextNumber++, placement.apply(creator).remote(), new SilenceTimer(heartbeatTimeout)));
  }

  List<Actor> alive() {
    return List.copyOf(alive);
  }

  /**
   * Waits briefly, and returns what has been heard. An actor that is {@link Gone} has been ended.
   */
  List<Heard> listen() {
    if (Thread.interrupted()) {
      throw Cluster.cancelledBy(new InterruptedException());
    }
    List<ObjectRef<byte[]>> polls = alive.stream().map(actor -> actor.poll).toList();
    Ray.wait(polls, 1, WAIT_MILLIS);

    long now = System.nanoTime();
    List<ObjectRef<byte[]>> ready = Ray.wait(polls, polls.size(), 0).getReady();
    List<Heard> heard = new ArrayList<>();
    for (Actor actor : alive()) {
      ActorMessage message = ready.contains(actor.poll) ? read(actor, now) : silenceOf(actor, now);
      if (message instanceof Gone) {
        end(actor);
      }
      if (message instanceof Started started) {
        actor.place = started.place();
        actor.startedNanos = now;
      } else if (message != null) {
        heard.add(new Heard(actor, message));
      }
    }
    return heard;
  }

  private static @Nullable ActorMessage read(Actor actor, long now) {
    byte[] bytes;
    try {
      bytes = actor.poll.get();
    } catch (RayException e) {
      return new Gone("has died. Ray says: " + e.getMessage());
    }
    actor.poll = actor.handle.task(RankActor::poll).remote();
    actor.silence.reset(now);
    return bytes == null ? null : SerializationUtils.deserialize(bytes);
  }

  private @Nullable Gone silenceOf(Actor actor, long now) {
    boolean isSilent = actor.hasStarted() && actor.silence.hasExpired(now);
    String how = "is frozen or cut off: no answer for %s s. JCCL_HEARTBEAT_TIMEOUT sets the limit";
    return isSilent ? new Gone(how.formatted(Timeouts.seconds(heartbeatTimeout.toNanos()))) : null;
  }

  void end(Actor actor) {
    alive.remove(actor);
    actor.handle.kill();
  }

  /** Returns the error for ranks that Ray has not started in time. */
  static IllegalStateException noRoomFor(int ranks, ActorPlan plan) {
    return new IllegalStateException(
        "Ray has not started %d ranks of %d CPUs each within %d s. Ask for fewer, add nodes, or raise HCCL_CONNECT_TIMEOUT."
            .formatted(
                ranks,
                plan.cpus(),
                plan.settings().get(SettingsTable.CONNECT_TIMEOUT).toSeconds()));
  }

  @Override
  public void close() {
    alive().forEach(this::end);
  }
}
