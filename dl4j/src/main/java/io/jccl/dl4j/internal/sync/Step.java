package io.jccl.dl4j.internal.sync;

import io.jccl.Communicator;
import io.jccl.ReduceOp;
import io.jccl.dl4j.internal.network.Examples;
import io.jccl.dl4j.internal.network.Network;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * The trainer's step: {@link #add} any number of batches, {@link #exchange}, and {@link #apply} if
 * the gradient is finite. Unlike {@link Lockstep} it runs outside DL4J's {@code fit}, which would
 * update after every batch, whatever the gradient.
 */
public final class Step {
  private static final int ROWS = 0;
  private static final int LOSS = 1;
  private static final int NON_FINITE = 2;
  private static final int SIGNALS = 3;

  /**
   * What all ranks know after an exchange.
   *
   * @param loss the mean over the rows of all ranks
   * @param nonFinite the ranks whose loss or gradient is not finite; if any, nothing was summed
   * @param signalled whether any rank gave the signal
   */
  public record Outcome(int rows, double loss, List<Integer> nonFinite, boolean signalled) {}

  private final Network network;
  private final Communicator communicator;
  private final GradientView view;
  private final double[] tally = new double[4];
  private @Nullable INDArray earlierBatches;
  private int rows;
  private double lossSum;
  private boolean finite = true;

  public Step(Network network, Communicator communicator) {
    this.network = network;
    this.communicator = communicator;
    view = new GradientView(network.updater());
  }

  /** Adds a batch's gradient to this rank's part of the step. */
  public void add(Examples batch) {
    INDArray flat = view.flat();
    INDArray earlier = rows > 0 ? setAside(flat) : null;
    lossSum += batch.rows() * network.backpropagate(batch);
    network.listeners().forEach(listener -> listener.onGradientCalculation(network.model()));
    view.scaleStatistics(batch.rows());
    if (earlier != null) {
      flat.addi(earlier);
    }
    rows += batch.rows();
    // By the norm, so that a value whose square would overflow in the updater counts too.
    finite = Double.isFinite(lossSum) && Double.isFinite(flat.norm2Number().doubleValue());
  }

  private INDArray setAside(INDArray flat) {
    if (earlierBatches == null) {
      earlierBatches = flat.ulike();
    }
    return earlierBatches.assign(flat);
  }

  /** Collective: sums the ranks' gradients, unless one is not finite, and begins the next step. */
  public Outcome exchange(boolean signal) {
    tally[ROWS] = rows;
    tally[LOSS] = lossSum;
    tally[NON_FINITE] = finite ? 0 : 1;
    tally[SIGNALS] = signal ? 1 : 0;
    communicator.allReduce(tally, ReduceOp.SUM);
    List<Integer> nonFinite = tally[NON_FINITE] == 0 ? List.of() : nonFiniteRanks();
    if (rows == 0) {
      view.flat().assign(0);
    }
    if (nonFinite.isEmpty()) {
      view.reduce(communicator, 1 / tally[ROWS]);
    }
    rows = 0;
    lossSum = 0;
    finite = true;
    return new Outcome(
        Math.toIntExact((long) tally[ROWS]),
        tally[LOSS] / tally[ROWS],
        nonFinite,
        tally[SIGNALS] > 0);
  }

  private List<Integer> nonFiniteRanks() {
    long[][] flags = Replicas.gather(new long[] {finite ? 0 : 1}, communicator);
    return IntStream.range(0, flags.length).filter(rank -> flags[rank][0] == 1).boxed().toList();
  }

  /** Updates the weights by the gradient that the exchange left. */
  public void apply(Outcome outcome) {
    network.setScore(outcome.loss());
    network.descend(view.gradient(), outcome.rows());
  }
}
