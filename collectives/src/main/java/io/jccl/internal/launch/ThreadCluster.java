package io.jccl.internal.launch;

import io.jccl.JcclException;
import io.jccl.UniqueId;
import io.jccl.spi.Launcher;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;

/**
 * Runs each rank on a new thread of this process. Nothing is serialized: the ranks share the body,
 * and events and results reach the driver as they are.
 *
 * @param inputs each rank's input, so there are as many ranks as inputs
 * @param rendezvousOptions the settings with which the ranks' rendezvous listens
 * @param optionsOfRank gives the settings with which a rank joins
 */
public record ThreadCluster<T>(
    List<? extends Iterable<T>> inputs,
    Map<String, String> rendezvousOptions,
    IntFunction<Map<String, String>> optionsOfRank)
    implements Cluster<T> {

  /** Gives the rendezvous and all ranks the same options. */
  public ThreadCluster(List<? extends Iterable<T>> inputs, Map<String, String> options) {
    this(inputs, options, rank -> options);
  }

  /** Returns an empty input for each of the ranks. */
  public static List<List<Void>> noInputs(int ranks) {
    return Collections.nCopies(ranks, List.of());
  }

  @Override
  public <R> List<R> run(RankBody<T, R> body, Driver driver) {
    try (UniqueId id = UniqueId.create(rendezvousOptions, Launcher.NONE)) {
      return new ThreadJob<>(this, id, body, driver).run();
    }
  }

  /**
   * As {@link #run}, but a runtime exception of the first rank to fail is thrown as it is. This
   * suits a command that picks its exit status by the exception's type.
   */
  public <R> List<R> runUnwrapped(RankBody<T, R> body) {
    try {
      return run(body, Driver.NONE);
    } catch (JcclException failure) {
      throw failure.getCause() instanceof RuntimeException first ? first : failure;
    }
  }
}
