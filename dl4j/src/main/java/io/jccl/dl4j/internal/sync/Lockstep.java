package io.jccl.dl4j.internal.sync;

import io.jccl.Communicator;
import io.jccl.ReduceOp;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.UpdateHook.Batch;
import java.util.ArrayList;
import java.util.List;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.api.OptimizationAlgorithm;
import org.deeplearning4j.nn.layers.ocnn.OCNNOutputLayer;
import org.deeplearning4j.nn.layers.training.CenterLossOutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.updater.BaseMultiLayerUpdater;
import org.deeplearning4j.optimize.api.BaseTrainingListener;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Makes every update of a network the update of all ranks' batches joined.
 *
 * <p>A step is two all-reduces: a tally of rows and loss, then the gradient. DL4J's updater divides
 * by the batch size that it is given, so the hook sits in the updater and gives it the tally's:
 * every rank then does the same arithmetic on the same bits. A rank that is out of rows goes on
 * taking steps with none, until a tally is zero.
 */
public final class Lockstep {
  private static final int ROWS = 0;
  private static final int LOSS = 1;

  private final Network network;
  private final Communicator communicator;
  private final TrainingListener listener = new Listener();
  private final double[] tally = new double[2];
  private BaseMultiLayerUpdater<?> updater;
  private GradientView view;

  /** Collective. */
  public Lockstep(Network network, Communicator communicator) {
    requireSyncable(network);
    DeviceArrays device = DeviceArrays.ifOnCuda();
    if (device != null) {
      device.requireOn(communicator.gpu(), network.model().params());
    }
    this.network = network;
    this.communicator = communicator;
    Replicas.equalise(network, communicator);
    hookUpdater();
    // First, so that the other listeners see an epoch end only after its last step.
    List<TrainingListener> listeners = new ArrayList<>(network.listeners());
    listeners.add(0, listener);
    network.model().setListeners(listeners);
  }

  /** Refuses what the trainer cannot keep in step. Makes no collective call. */
  public static void requireSupported(Network network) {
    HostArrays.requireCpu(Nd4j.getExecutioner().type());
    requireSyncable(network);
  }

  private static void requireSyncable(Network network) {
    Model model = network.model();
    if (model.numParams() == 0) {
      throw new IllegalArgumentException("The network has no parameters to train");
    }
    OptimizationAlgorithm algorithm = model.conf().getOptimizationAlgo();
    if (algorithm != OptimizationAlgorithm.STOCHASTIC_GRADIENT_DESCENT) {
      throw new IllegalArgumentException(
          "%s searches along one rank's loss; use STOCHASTIC_GRADIENT_DESCENT, with any updater"
              .formatted(algorithm));
    }
    for (Layer layer : network.layers()) {
      if (layer instanceof CenterLossOutputLayer || layer instanceof OCNNOutputLayer) {
        throw new IllegalArgumentException(
            ("%s moves some of its parameters by one rank's batch, not by a gradient that can be"
                    + " summed over ranks; use another output layer, such as OutputLayer")
                .formatted(layer.getClass().getSimpleName()));
      }
    }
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
  private void keepHooked() {
    if (network.updater() != updater) {
      hookUpdater();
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

  private Batch joinBatches(Batch local) {
    requireListener();
    view.take(local.gradient(), local.rows());
    if (local.rows() > 0) {
      tally(local.rows(), network.model().score());
    }
    view.reduce(communicator, local.rows() / tally[ROWS]);
    network.setScore(tally[LOSS] / tally[ROWS]);
    return new Batch(view.gradient(), Math.toIntExact((long) tally[ROWS]));
  }

  private void tally(int rows, double meanLoss) {
    tally[ROWS] = rows;
    tally[LOSS] = rows * meanLoss;
    communicator.allReduce(tally, ReduceOp.SUM);
  }

  /** Takes the other ranks' remaining steps with them. Returns when all have called it. */
  public void catchUp() {
    requireListener();
    for (tally(0, 0); tally[ROWS] > 0; tally(0, 0)) {
      keepHooked();
      network.descend(view.gradient(), 0);
    }
  }

  /** Collective. */
  public void verifyReplicas() {
    catchUp();
    Replicas.verify(network, network.updaterState(), communicator);
  }

  /** Leaves the network as one that trains alone. */
  public void detach() {
    List<TrainingListener> listeners = new ArrayList<>(network.listeners());
    listeners.remove(listener);
    network.model().setListeners(listeners);
    network.useOwnUpdater();
  }

  public static boolean isAttached(Network network) {
    return network.listeners().stream()
        .anyMatch(each -> each instanceof Listener ours && ours.watches(network.model()));
  }

  private final class Listener extends BaseTrainingListener {
    /** A graph's clone shares its listeners, and must go its own way. */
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
    public void onEpochEnd(Model model) {
      if (watches(model)) {
        catchUp();
      }
    }
  }
}
