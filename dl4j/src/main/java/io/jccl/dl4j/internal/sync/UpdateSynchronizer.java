package io.jccl.dl4j.internal.sync;

import io.jccl.Communicator;
import io.jccl.ReduceOp;
import io.jccl.dl4j.internal.network.BatchScores;
import io.jccl.dl4j.internal.network.DeviceArrays;
import io.jccl.dl4j.internal.network.GradientView;
import io.jccl.dl4j.internal.network.HostArrays;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.UpdateHook.SummedGradient;
import io.jccl.training.internal.step.ReplicaCheck;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.updater.BaseMultiLayerUpdater;
import org.deeplearning4j.optimize.api.BaseTrainingListener;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Makes every update of a network the update of all ranks' batches joined.
 *
 * <p>A step is two all-reduces: a small one of rows and loss, the <i>tally</i>, and then the
 * gradient. DL4J's updater divides by the batch size that it is given, so the hook sits in the
 * updater and gives it the tally's rows: every rank then does the same arithmetic on the same bits.
 * A rank that is out of rows goes on taking steps with none, until a tally is zero.
 *
 * <p>With truncated backpropagation a batch takes a step for each segment of its sequences. One
 * process would pad all sequences to the longest, and divide by all rows in each of these steps. So
 * a rank whose sequences have ended adds its rows to the tally, with no gradient, until every
 * rank's have ended.
 */
public final class UpdateSynchronizer {
  /** Comparing the replicas costs less than a step, so it takes under 1% of the time. */
  private static final int STEPS_BETWEEN_COMPARISONS = 100;

  /** This entry of the tally counts the rows that the gradient is divided by. */
  private static final int ROWS = 0;

  /** This entry counts the rows that add to the gradient. If there are none, no step follows. */
  private static final int ACTIVE_ROWS = 1;

  /** This entry is the total of the ranks' {@link BatchScores#termOf}. */
  private static final int LOSS = 2;

  /** This entry counts the ranks that have a new updater, and so maybe another configuration. */
  private static final int NEW_UPDATERS = 3;

  private final Network network;
  private final Communicator communicator;
  private final TrainingListener listener = new SyncListener();
  private final double[] tally = new double[4];
  private final BatchScores scores;
  private final SequenceEnd sequenceEnd;
  private BaseMultiLayerUpdater<?> updater;
  private GradientView view;
  private boolean hasNewUpdater;
  private int stepsSinceComparison;

  /** This is the network's iteration count after the last step that was synced. */
  private int syncedIterations;

  /**
   * This counts the rows of the batch whose segments this rank is taking; it is 0 between batches.
   */
  private int rowsOfBatch;

  /** Gives the network rank 0's state, and hooks into it. Every rank must call this. */
  public UpdateSynchronizer(Network network, Communicator communicator) {
    network.requireSyncable();
    DeviceArrays device = DeviceArrays.ifOnCuda();
    if (device != null) {
      device.requireOn(communicator.gpu(), network.model().params());
    }
    this.network = network;
    this.communicator = communicator;
    scores = new BatchScores(network);
    NetworkCopies.equalise(network, communicator);
    syncedIterations = network.iterationCount();
    hookUpdater();
    // This listener goes first, so that the others see an epoch end only after its last step.
    List<TrainingListener> listeners = new ArrayList<>(network.listeners());
    listeners.add(0, listener);
    network.model().setListeners(listeners);
    sequenceEnd = new SequenceEnd(network, this::finishBatch);
    RankSeeds.reseed(communicator.rank());
  }

  private void hookUpdater() {
    try (MemoryWorkspace none = Nd4j.getMemoryManager().scopeOutOfWorkspaces()) {
      network.useUpdater(this::joinBatches);
      updater = network.updater();
      view = new GradientView(updater);
    }
  }

  /** {@code setLearningRate} and {@code setUpdater} replace the network's updater. */
  @SuppressWarnings("ReferenceEquality") // Updaters with the same state are equal.
  private boolean isHooked() {
    return network.updater() == updater;
  }

  private void keepHooked() {
    if (!isHooked()) {
      hookUpdater();
      hasNewUpdater = true;
    }
  }

  /** Without the listener, a new updater or the end of an epoch would go unnoticed. */
  private void requireListener() {
    if (!network.listeners().contains(listener)) {
      throw new IllegalStateException(
          "setListeners has removed GradientSync's listener from the network; use addListeners,"
              + " or set the listeners before attaching it");
    }
  }

  private SummedGradient joinBatches(SummedGradient local) {
    requireListener();
    view.prepare(local.gradient(), local.rows());
    if (local.rows() > 0) {
      rowsOfBatch = local.rows();
      tally(local.rows(), local.rows(), network.model().score());
    }
    requireSameConfiguration();
    if (stepsSinceComparison == STEPS_BETWEEN_COMPARISONS) {
      compareReplicas();
    }
    view.reduce(communicator, local.rows() / tally[ACTIVE_ROWS]);
    network.setScore(scores.scoreOf(tally[LOSS], tally[ROWS]));
    stepsSinceComparison++;
    syncedIterations = network.iterationCount() + 1;
    RankSeeds.reseedIfChanged(communicator.rank());
    return new SummedGradient(view.gradient(), Math.toIntExact((long) tally[ROWS]));
  }

  /** Sums the tally over the ranks. The score is DL4J's for this rank's rows. */
  private void tally(int rows, int activeRows, double score) {
    tally[ROWS] = rows;
    tally[ACTIVE_ROWS] = activeRows;
    tally[LOSS] = rows == 0 ? 0 : scores.termOf(score, rows);
    tally[NEW_UPDATERS] = hasNewUpdater ? 1 : 0;
    communicator.allReduce(tally, ReduceOp.SUM);
  }

  private void requireSameConfiguration() {
    if (tally[NEW_UPDATERS] > 0) {
      Optional<String> difference = NetworkCopies.differenceInConfiguration(network, communicator);
      if (difference.isPresent()) {
        throw new IllegalStateException(
            "The ranks must change their networks alike, but " + difference.get());
      }
      hasNewUpdater = false;
    }
  }

  private void compareReplicas() {
    stepsSinceComparison = 0;
    ReplicaCheck.verify(
        HostArrays.bufferOf(network.model().params()),
        HostArrays.bufferOrNull(network.updaterState()),
        network.iterationCount(),
        communicator);
  }

  /**
   * Takes part in a step without a gradient, if any other rank has one. The rows, if there are any,
   * are all padding, so their score is only what regularisation adds.
   */
  private void joinStepWithoutGradient(int rows) {
    keepHooked();
    tally(rows, 0, rows == 0 ? 0 : scores.penalty());
    if (tally[ACTIVE_ROWS] > 0) {
      network.descend(view.gradient(), 0);
    }
  }

  /**
   * Takes the steps for the segments by which other ranks' sequences are longer. A listener that
   * clears the recurrent state does so before DL4J has counted the step, and ends no batch.
   */
  private void finishBatch() {
    if (rowsOfBatch > 0 && network.iterationCount() == syncedIterations) {
      int rows = rowsOfBatch;
      rowsOfBatch = 0;
      do {
        joinStepWithoutGradient(rows);
      } while (tally[ACTIVE_ROWS] > 0);
    }
  }

  private void joinRemainingSteps() {
    requireListener();
    do {
      joinStepWithoutGradient(0);
    } while (tally[ROWS] > 0);
  }

  /**
   * Takes the other ranks' remaining steps with them, and compares the replicas if there has been a
   * step since the last comparison. Returns when all ranks have called it.
   */
  public void catchUp() {
    joinRemainingSteps();
    if (stepsSinceComparison > 0) {
      compareReplicas();
    }
  }

  /** Catches up, and compares the replicas. Every rank must call this. */
  public void verifyReplicas() {
    joinRemainingSteps();
    compareReplicas();
  }

  /**
   * Leaves the network as one that trains alone.
   *
   * @throws IllegalStateException after detaching, if the network has taken steps that were not
   *     synced
   */
  public void detach() {
    List<TrainingListener> listeners = new ArrayList<>(network.listeners());
    boolean wasUnhooked = !listeners.remove(listener) && !isHooked();
    network.model().setListeners(listeners);
    network.useOwnUpdater();
    sequenceEnd.stop();
    if (wasUnhooked && network.iterationCount() > syncedIterations) {
      throw new IllegalStateException(
          ("The network has trained alone since iteration %d, as setListeners removed"
                  + " GradientSync's listener and a new updater replaced its own; use addListeners")
              .formatted(syncedIterations));
    }
  }

  public static boolean isAttached(Network network) {
    return network.listeners().stream()
        .anyMatch(each -> each instanceof SyncListener ours && ours.watches(network.model()));
  }

  private final class SyncListener extends BaseTrainingListener {
    /** A graph's clone shares its listeners, but must not be synced. */
    @SuppressWarnings("ReferenceEquality")
    boolean watches(Model model) {
      return model == network.model();
    }

    @Override
    public void onGradientCalculation(Model model) {
      if (watches(model)) {
        keepHooked();
      } else if (model instanceof Layer && !(model instanceof MultiLayerNetwork)) {
        throw new UnsupportedOperationException(
            "GradientSync does not cover layer-wise pretraining; pretrain before attaching it");
      }
    }

    @Override
    public void onEpochStart(Model model) {
      if (watches(model)) {
        RankSeeds.reseedIfChanged(communicator.rank());
      }
    }

    @Override
    public void onEpochEnd(Model model) {
      if (watches(model)) {
        catchUp();
      }
    }
  }
}
