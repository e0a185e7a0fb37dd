package io.jccl.training.internal.checkpoint;

import io.jccl.JcclException;
import io.jccl.internal.launch.Cluster;
import io.jccl.internal.launch.Driver;
import io.jccl.internal.launch.RankBody;
import io.jccl.internal.launch.RankContext;
import io.jccl.internal.launch.Restarts;
import io.jccl.training.internal.checkpoint.StoreServer.Store;
import io.jccl.training.internal.report.RankChangeSummary;
import io.jccl.training.internal.state.StateStore;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Runs a fit's ranks until they finish: again when one is lost, and again after a {@link Handover}.
 * During each attempt the driver serves its stores to rank 0.
 */
public final class FitAttempts<T> {
  /**
   * One run of the ranks.
   *
   * @param number counts from 0
   * @param restarts the attempts before this one that lost a rank
   */
  public record Attempt(int number, int restarts) implements Serializable {}

  /**
   * Rank 0 posts this when the ranks have their state, with the number of steps that this state has
   * behind it.
   */
  public record Started(int ranks, long steps) implements Serializable {}

  /**
   * How a rank's run has ended.
   *
   * @param result holds the rank's result, or is empty if the rank has handed over
   * @param reason why the ranks have handed over, which only rank 0 knows
   */
  private record Outcome<R>(List<R> result, String reason) implements Serializable {}

  private record UntilHandover<T, R>(RankBody<T, R> body) implements RankBody<T, Outcome<R>> {
    @Override
    public Outcome<R> run(RankContext context, Iterator<T> input) throws Exception {
      try {
        return new Outcome<>(List.of(body.run(context, input)), "");
      } catch (Handover saved) {
        boolean knows = context.communicator().rank() == 0;
        return new Outcome<>(List.of(), knows ? context.reasonToHandOver().orElseThrow() : "");
      }
    }
  }

  private final Cluster<T> cluster;
  private final Map<Store, StateStore> stores;
  private final Consumer<Object> events;
  private int attempts;
  private int restarts;
  private @Nullable Started latest;
  private long furthestSteps;

  /** Whether the ranks have started from a later step than ever before, since the last restart. */
  private boolean gotFurther;

  private boolean hasHandedOver;
  private String causeOfChange = "";

  /**
   * {@code events} gets what the ranks post, a {@link RankChangeSummary} for each change of the
   * ranks, and a string for each restart.
   */
  public FitAttempts(Cluster<T> cluster, Map<Store, StateStore> stores, Consumer<Object> events) {
    this.cluster = cluster;
    this.stores = stores;
    this.events = events;
  }

  /**
   * Returns what the ranks of the last attempt return. On an elastic cluster, which may lose any
   * number of ranks in a long fit, {@code maxRestarts} limits only restarts that make no progress.
   *
   * @throws IllegalArgumentException if a rank has thrown one, since that reports bad input
   */
  public <R> List<R> run(int maxRestarts, Function<Attempt, RankBody<T, R>> ranks) {
    return Restarts.run(
        maxRestarts,
        count -> {
          restarts = count;
          gotFurther = false;
          return runThroughHandovers(ranks);
        },
        () -> gotFurther && cluster.isElastic(),
        events::accept);
  }

  private <R> List<R> runThroughHandovers(Function<Attempt, RankBody<T, R>> ranks) {
    while (true) {
      var body = new UntilHandover<>(ranks.apply(new Attempt(attempts++, restarts)));
      List<Outcome<R>> outcomes = new ArrayList<>();
      serve(driver -> outcomes.addAll(cluster.run(body, driver)));
      if (!outcomes.get(0).result.isEmpty()) {
        return outcomes.stream().map(outcome -> outcome.result.get(0)).toList();
      }
      hasHandedOver = true;
      causeOfChange = outcomes.get(0).reason;
    }
  }

  /** Runs the body as {@link Cluster#runOnSurvivors} does, and serves it the stores. */
  public void runOnSurvivors(RankBody<T, ?> body) {
    serve(driver -> cluster.runOnSurvivors(body, driver));
  }

  public int restarts() {
    return restarts;
  }

  private void serve(Consumer<Driver> run) {
    try (var server = new StoreServer(stores)) {
      run.accept(
          new Driver() {
            @Override
            public void onEvent(Object event) {
              if (event instanceof Started started) {
                onStart(started);
              } else {
                events.accept(event);
              }
            }

            @Override
            public @Nullable Object answer(List<?> question) {
              return server.answer(question);
            }
          });
    } catch (JcclException failure) {
      if (failure.getCause() instanceof IllegalArgumentException badInput) {
        throw new IllegalArgumentException(badInput.getMessage(), failure);
      }
      causeOfChange = String.valueOf(failure.getMessage()).lines().findFirst().orElse("");
      throw failure;
    } catch (IOException e) {
      throw stateFailure(e);
    }
  }

  private void onStart(Started started) {
    Started before = latest;
    latest = started;
    gotFurther |= before != null && started.steps > furthestSteps;
    furthestSteps = Math.max(furthestSteps, started.steps);
    if (before != null && (hasHandedOver || started.ranks != before.ranks)) {
      events.accept(
          new RankChangeSummary(started.steps, before.ranks, started.ranks, causeOfChange));
    }
    hasHandedOver = false;
  }

  public static UncheckedIOException stateFailure(IOException cause) {
    return new UncheckedIOException("The driver cannot read or write the model's state", cause);
  }
}
