package io.jccl.ray.internal;

import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.internal.launch.Driver;
import io.jccl.internal.launch.RankFailure;
import io.jccl.ray.internal.ActorMessage.Arrived;
import io.jccl.ray.internal.ActorMessage.Asked;
import io.jccl.ray.internal.ActorMessage.Gone;
import io.jccl.ray.internal.ActorMessage.Posted;
import io.jccl.ray.internal.ActorMessage.Returned;
import io.jccl.ray.internal.ActorMessage.Threw;
import io.jccl.ray.internal.Actors.Actor;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import org.apache.commons.lang3.SerializationUtils;
import org.jspecify.annotations.Nullable;

/** The driver's part of one run of a {@link RayCluster}. An actor's number is its rank. */
final class RayJob<R> {
  /**
   * After an error that may only be the result of another rank's failure, the driver waits this
   * long to hear of that failure.
   */
  static final long GRACE_NANOS = TimeUnit.SECONDS.toNanos(2);

  private final Actors actors;
  private final ActorPlan plan;
  private final Driver driver;
  private final List<Actor> ranks;
  private final SortedMap<Integer, String> arrived = new TreeMap<>();
  private final SortedMap<Integer, @Nullable R> results = new TreeMap<>();
  private @Nullable RankFailure firstCause;
  private long failedAtNanos;

  RayJob(Actors actors, ActorPlan plan, Driver driver) {
    this.actors = actors;
    this.plan = plan;
    this.driver = driver;
    ranks = actors.alive();
  }

  List<R> run(long startLimitNanos) {
    long beganNanos = System.nanoTime();
    while (results.size() < ranks.size()) {
      actors.listen().forEach(heard -> receive(heard.actor(), heard.message()));
      long now = System.nanoTime();
      if (firstCause != null
          && (!firstCause.mayBeSecondary()
              || actors.alive().isEmpty()
              || now - failedAtNanos > GRACE_NANOS)) {
        throw firstCause.toException();
      }
      if (now - beganNanos > startLimitNanos && !ranks.stream().allMatch(Actor::hasStarted)) {
        throw Actors.noRoomFor(ranks.size(), plan);
      }
      releaseArrived();
    }
    return new ArrayList<>(results.values());
  }

  @SuppressWarnings("unchecked") // The body returns an R.
  private void receive(Actor actor, ActorMessage message) {
    if (message instanceof Posted posted) {
      driver.onEvent(posted.event());
      actor.reply(null);
    } else if (message instanceof Asked asked) {
      actor.reply(driver.answer(asked.question()));
    } else if (message instanceof Arrived arrival) {
      arrived.put(actor.number, arrival.value());
    } else if (message instanceof Returned returned) {
      results.put(actor.number, (R) returned.result());
    } else if (message instanceof Threw threw) {
      fail(threw.failure().restore(SerializationUtils::deserialize));
    } else if (message instanceof Gone gone && !results.containsKey(actor.number)) {
      String text =
          "rank %d of %d (%s) %s".formatted(actor.number, ranks.size(), actor.place(), gone.how());
      fail(
          new RankFailure(
              actor.number, Reason.LOST, actor.number, text, false, new JcclException(text)));
    }
  }

  private void fail(RankFailure failure) {
    if (firstCause == null) {
      failedAtNanos = System.nanoTime();
    }
    firstCause = RankFailure.firstCause(firstCause, failure);
  }

  private void releaseArrived() {
    if (arrived.size() == ranks.size()) {
      ranks.forEach(rank -> rank.reply(arrived.get(0)));
      arrived.clear();
    } else if (!arrived.isEmpty() && !results.isEmpty()) {
      String text =
          "rank %d waited for rank %d, which has ended"
              .formatted(arrived.firstKey(), results.firstKey());
      throw new JcclException(Reason.ABORTED, results.firstKey(), text, null);
    }
  }
}
