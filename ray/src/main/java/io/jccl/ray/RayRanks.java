package io.jccl.ray;

import io.jccl.Communicator;
import io.jccl.Generation;
import io.jccl.JcclException;
import io.jccl.internal.launch.Driver;
import io.jccl.internal.launch.RankBody;
import io.jccl.internal.launch.Restarts;
import io.jccl.ray.internal.ActorPlan;
import io.jccl.ray.internal.ElasticActors;
import io.jccl.ray.internal.RayCluster;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.slf4j.LoggerFactory;

/**
 * Runs a function on ranks that are Ray's actors, after {@code Ray.init()}. The function, the rows
 * and the results travel by Java serialization. Immutable: each method that sets something returns
 * a copy.
 *
 * @param <T> the type of the ranks' rows
 */
public final class RayRanks<T> {
  private final List<? extends List<T>> partitions;
  private final ActorPlan plan;

  /** What a rank computes from its rows. This is the shape of a function for Spark's runner. */
  @FunctionalInterface
  public interface ActorFunction<T, R> extends Serializable {
    R call(Communicator comm, Iterator<T> rows) throws Exception;
  }

  /**
   * What a rank of an elastic job does in each generation. Every actor has one copy for all its
   * generations, so the copy's fields can hold the job's state.
   */
  @FunctionalInterface
  public interface GenerationFunction<R> extends Serializable {
    R call(Generation generation) throws Exception;
  }

  private RayRanks(List<? extends List<T>> partitions, ActorPlan plan) {
    this.partitions = partitions;
    this.plan = plan;
  }

  /** Prepares the given number of ranks, which get no rows. */
  public static RayRanks<Void> of(int ranks) {
    return on(Collections.nCopies(atLeast(1, "ranks", ranks), List.of()));
  }

  /** Prepares one rank for each partition. Rank r gets the rows of partition r. */
  public static <T> RayRanks<T> on(List<? extends List<T>> partitions) {
    atLeast(1, "the number of partitions", partitions.size());
    return new RayRanks<>(
        partitions.stream().map(ArrayList<T>::new).toList(), new ActorPlan(1, Map.of(), 3));
  }

  /** Sets the processors that Ray reserves for each rank. The default is 1. */
  public RayRanks<T> cpus(int cpus) {
    return new RayRanks<>(
        partitions, new ActorPlan(atLeast(1, "cpus", cpus), plan.options(), plan.maxRestarts()));
  }

  /**
   * Gives a setting, such as {@code MCCL_SHM_DISABLE}, a value that overrides all other sources.
   */
  public RayRanks<T> option(String name, String value) {
    Map<String, String> options = new HashMap<>(plan.options());
    options.put(name, value);
    return new RayRanks<>(
        partitions, new ActorPlan(plan.cpus(), Map.copyOf(options), plan.maxRestarts()));
  }

  /**
   * Sets how often {@link #run} starts all ranks anew after one is lost. For {@link #runElastic} it
   * is how many actors in a row are replaced that were lost within their first minute. The default
   * is 3.
   */
  public RayRanks<T> maxRestarts(int maxRestarts) {
    return new RayRanks<>(
        partitions,
        new ActorPlan(plan.cpus(), plan.options(), atLeast(0, "maxRestarts", maxRestarts)));
  }

  /**
   * Reserves a placement group, calls the function on every rank, and waits. Interrupting the
   * calling thread cancels the job. The actors and the group are gone when this returns.
   *
   * @return the results in rank order, which may be null
   * @throws IllegalArgumentException if a setting is bad or the function cannot be serialized
   * @throws IllegalStateException if Ray has no room for the ranks within {@code
   *     HCCL_CONNECT_TIMEOUT}
   * @throws JcclException if the job fails; what the first rank to fail threw is the cause
   */
  public <R> List<R> run(ActorFunction<T, R> function) {
    var cluster = new RayCluster<>(partitions, plan);
    RankBody<T, R> body = (rank, rows) -> function.call(rank.communicator(), rows);
    return Restarts.run(
        plan.maxRestarts(),
        restarts -> cluster.run(body, Driver.NONE),
        LoggerFactory.getLogger("io.jccl")::warn);
  }

  /**
   * Runs an elastic job, as {@link io.jccl.ElasticRank} describes it, on as many of the ranks as
   * Ray has room for. It goes on while a lost actor is replaced. The exceptions are those of {@link
   * #run}.
   *
   * @return what the function returned on one of the ranks of the last generation
   * @throws IllegalStateException also if the ranks have rows, which would be lost with their actor
   */
  public <R> R runElastic(int minRanks, GenerationFunction<R> function) {
    if (!partitions.stream().allMatch(List::isEmpty)) {
      throw new IllegalStateException(
          "The ranks of an elastic job change, so they cannot have rows of their own. Use RayRanks.of, and let the function read the rows.");
    }
    return ElasticActors.run(minRanks, partitions.size(), plan, function);
  }

  private static int atLeast(int least, String name, int value) {
    if (value < least) {
      throw new IllegalArgumentException(
          "%s must be at least %d, but is %d".formatted(name, least, value));
    }
    return value;
  }
}
