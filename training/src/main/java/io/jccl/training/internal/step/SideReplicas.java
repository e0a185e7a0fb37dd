package io.jccl.training.internal.step;

import io.jccl.internal.launch.Cluster;
import io.jccl.training.internal.model.Replica;
import io.jccl.training.internal.rows.Batch;
import io.jccl.training.internal.state.Daemons;
import io.jccl.training.internal.state.StepCounts;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.commons.lang3.exception.ExceptionUtils;

/**
 * Further replicas of a rank that holds several {@linkplain
 * io.jccl.training.internal.rows.RowShares shares of the rows}, which read the weights of its main
 * replica. One replica can take the shares' batches in turn, unless a pass needs state of its own
 * meanwhile: BatchNorm over all shares stops in each layer for the sums of the other passes, and
 * truncated backpropagation carries a recurrent state from one update to the next. Each side
 * replica has a thread, on which the framework builds it, runs it and closes it.
 */
final class SideReplicas implements AutoCloseable {
  /** This takes the place of a side replica's sums when its pass has ended. */
  private static final double[] PASS_ENDED = {};

  /** This takes the place of the total when the rank closes its side replicas. */
  private static final double[] CLOSED = {};

  /** What a side replica's pass has computed. Its gradient is in that replica. */
  record Outcome(Replica replica, int rows, double lossTerm) {}

  private static final class Side {
    final ExecutorService thread = Executors.newSingleThreadExecutor(Daemons.named("jccl-replica"));
    final BlockingQueue<double[]> ownSums = new LinkedBlockingQueue<>();
    final BlockingQueue<double[]> totals = new LinkedBlockingQueue<>();
    final CompletableFuture<Replica> replica;

    Side(Supplier<Replica> create) {
      replica = CompletableFuture.supplyAsync(create, thread);
    }

    void awaitTotal(double[] sums) {
      ownSums.add(sums);
      double[] total = take(totals);
      if (total == CLOSED) {
        throw new IllegalStateException("The rank has ended");
      }
      System.arraycopy(total, 0, sums, 0, sums.length);
    }
  }

  private final Replica.Factory factory;
  private final List<Side> sides = new ArrayList<>();

  /** These are the passes under way, which are those of the first sides. */
  private final List<CompletableFuture<Outcome>> passes = new ArrayList<>();

  SideReplicas(Replica.Factory factory) {
    this.factory = factory;
  }

  void add(Supplier<Replica> create) {
    var side = new Side(create);
    sides.add(side);
    join(side.replica);
  }

  int count() {
    return sides.size();
  }

  /** Makes the side replicas' BatchNorm wait for {@link #sum} in each layer. */
  void normaliseTogether() {
    for (Side side : sides) {
      join(
          side.replica.thenAcceptAsync(it -> it.normaliseOverRanks(side::awaitTotal), side.thread));
    }
  }

  /** Starts a backward pass on the next side replica, which takes on the main replica's counts. */
  void start(Batch batch, long seed, StepCounts counts) {
    Side side = sides.get(passes.size());
    int iterations = counts.iterationCount();
    int epochs = counts.epochCount();
    passes.add(
        side.replica.thenApplyAsync(
            replica -> {
              try {
                replica.counts().setCounts(iterations, epochs);
                return new Outcome(replica, batch.rows(), replica.backward(batch, seed, null));
              } finally {
                side.ownSums.add(PASS_ENDED);
              }
            },
            side.thread));
  }

  /**
   * Adds the sums of the passes under way to the main replica's, sums those over the ranks, and
   * gives every pass the total.
   */
  void sum(double[] sums, Consumer<double[]> overRanks) {
    for (int i = 0; i < passes.size(); i++) {
      double[] more = take(sides.get(i).ownSums);
      if (more == PASS_ENDED) {
        join(passes.get(i));
        throw new IllegalStateException("The passes of one step went through different layers");
      }
      Arrays.setAll(sums, at -> sums[at] + more[at]);
    }
    overRanks.accept(sums);
    sides.subList(0, passes.size()).forEach(side -> side.totals.add(sums.clone()));
  }

  /** Waits for the passes under way. */
  List<Outcome> finish() {
    List<Outcome> outcomes = passes.stream().map(SideReplicas::join).toList();
    sides.forEach(side -> side.ownSums.clear());
    passes.clear();
    return outcomes;
  }

  private static double[] take(BlockingQueue<double[]> queue) {
    try {
      return queue.take();
    } catch (InterruptedException e) {
      throw Cluster.cancelledBy(e);
    }
  }

  private static <T> T join(CompletableFuture<T> work) {
    try {
      return work.join();
    } catch (CompletionException e) {
      return ExceptionUtils.rethrow(e.getCause() == null ? e : e.getCause());
    }
  }

  /** Ends the passes that a failed step has left, since they read its batches and its weights. */
  void abandon() {
    sides.subList(0, passes.size()).forEach(side -> side.totals.add(CLOSED));
    passes.forEach(pass -> pass.handle((outcome, failure) -> outcome).join());
    passes.clear();
  }

  @Override
  public void close() {
    for (Side side : sides) {
      Runnable release =
          () -> {
            if (!side.replica.isCompletedExceptionally()) {
              side.replica.join().close();
            }
            factory.releaseThread();
          };
      CompletableFuture<Void> released = CompletableFuture.runAsync(release, side.thread);
      side.thread.shutdown();
      join(released);
    }
  }
}
