package io.jccl.ray.internal;

import io.jccl.Coordinator;
import io.jccl.ElasticRank;
import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.internal.launch.RankFailure;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.ray.RayRanks.GenerationFunction;
import io.jccl.ray.internal.ActorMessage.Gone;
import io.jccl.ray.internal.ActorMessage.Returned;
import io.jccl.ray.internal.ActorMessage.Threw;
import io.jccl.ray.internal.ActorMessage.Unneeded;
import io.jccl.ray.internal.Actors.Actor;
import io.jccl.ray.internal.Actors.Heard;
import io.jccl.spi.Launcher;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import org.apache.commons.lang3.SerializationUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.slf4j.LoggerFactory;

/**
 * The driver's part of an elastic job: it holds the coordinator, and keeps asking Ray for as many
 * actors as the job can use. They are in no placement group, so each starts once it alone has room.
 */
public final class ElasticActors {
  /**
   * An actor that is lost before this age may have died of the job's own code, so such losses count
   * toward {@code maxRestarts}.
   */
  private static final Duration EARLY_LOSS_AGE = Duration.ofMinutes(1);

  private final Actors actors;
  private final ActorPlan plan;
  private final RankActor.Work work;
  private final CompletableFuture<Void> job;
  private int earlyLosses;
  private String lastLoss = "";

  private ElasticActors(
      Actors actors, ActorPlan plan, RankActor.Work work, CompletableFuture<Void> job) {
    this.actors = actors;
    this.plan = plan;
    this.work = work;
    this.job = job;
  }

  /** Returns the result of the first rank that the driver hears of once the job has succeeded. */
  @SuppressWarnings({"unchecked", "NullAway"}) // The result is the function's, null or not.
  public static <R> R run(
      int minRanks, int maxRanks, ActorPlan plan, GenerationFunction<R> function) {
    try (Coordinator coordinator =
            Coordinator.create(minRanks, maxRanks, plan.options(), Launcher.NONE);
        var actors = new Actors(plan)) {
      RankActor.Work work = workOf(coordinator.encode(), plan.options(), function);
      for (int i = 0; i < maxRanks; i++) {
        actors.start(work, UnaryOperator.identity());
      }
      return (R)
          new ElasticActors(actors, plan, work, coordinator.toCompletableFuture())
              .awaitResult(minRanks)
              .result();
    }
  }

  private static RankActor.Work workOf(
      String id, Map<String, String> options, GenerationFunction<?> function) {
    return actor -> {
      ActorMessage[] last = {new Unneeded()};
      ElasticRank.run(
          id,
          options,
          Launcher.NONE,
          generation -> last[0] = new Returned(function.call(generation)));
      return last[0];
    };
  }

  private Returned awaitResult(int minRanks) {
    long startLimitNanos = plan.settings().get(SettingsTable.CONNECT_TIMEOUT).toNanos();
    long lastStartedNanos = System.nanoTime();
    long lastRunningNanos = lastStartedNanos;
    while (!actors.alive().isEmpty()) {
      for (Heard heard : actors.listen()) {
        if (heard.message() instanceof Returned returned) {
          return returned;
        }
        receiveEnd(heard.actor(), heard.message());
      }
      long now = System.nanoTime();
      // Once the job has failed, an actor may still report the exception that caused it.
      lastRunningNanos = job.isCompletedExceptionally() ? lastRunningNanos : now;
      if (now - lastRunningNanos > RayJob.GRACE_NANOS) {
        break;
      }
      lastStartedNanos =
          actors.alive().stream().anyMatch(Actor::hasStarted) ? now : lastStartedNanos;
      if (now - lastStartedNanos > startLimitNanos) {
        throw Actors.noRoomFor(minRanks, plan);
      }
    }
    Throwable failure = job.handle((none, thrown) -> thrown).getNow(null);
    if (failure != null) {
      throw ExceptionUtils.throwableOfType(failure, JcclException.class);
    }
    throw new JcclException(
        Reason.LOST, -1, "All of the job's actors were lost. The last was " + lastLoss, null);
  }

  private void receiveEnd(Actor actor, ActorMessage message) {
    if (message instanceof Gone gone) {
      replace(actor, gone.how());
      return;
    }
    actors.end(actor);
    if (message instanceof Threw threw) {
      RankFailure failure = threw.failure().restore(SerializationUtils::deserialize);
      // A JcclException says only that the job goes on without this actor, or that it has failed.
      if (!(failure.error() instanceof JcclException)) {
        throw new JcclException(
            Reason.ABORTED,
            -1,
            "%s failed: %s".formatted(actor.place(), failure.error()),
            failure.error());
      }
      replace(actor, "left: " + failure.error().getMessage());
    }
  }

  private void replace(Actor lost, String how) {
    lastLoss = "%s, which %s".formatted(lost.place(), how);
    earlyLosses = lost.age().compareTo(EARLY_LOSS_AGE) < 0 ? earlyLosses + 1 : 0;
    if (job.isDone()) {
      return;
    }
    if (earlyLosses <= plan.maxRestarts()) {
      actors.start(work, UnaryOperator.identity());
    } else {
      LoggerFactory.getLogger("io.jccl")
          .warn(
              "No actor replaces {}. It is loss {} in a row of a new actor, and maxRestarts is {}.",
              lastLoss,
              earlyLosses,
              plan.maxRestarts());
    }
  }
}
