package io.jccl.dl4j;

import io.jccl.JcclException;
import io.jccl.dl4j.internal.data.Columns;
import io.jccl.dl4j.internal.network.Graph;
import io.jccl.dl4j.internal.network.LayerStack;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.SavedNetwork;
import io.jccl.dl4j.internal.sync.Lockstep;
import io.jccl.spark.internal.job.BarrierJob;
import io.jccl.spark.internal.job.Input;
import java.io.Serializable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.function.Consumer;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.optimize.api.TrainingListener;

/**
 * Trains a network on a DataFrame, with one replica per rank. Each row counts once per epoch,
 * however the rows are spread. The setters change this trainer and return it.
 */
public final class Dl4jTrainer {
  private List<String> features = List.of("features");
  private String label = "label";
  private OptionalInt ranks = OptionalInt.empty();
  private int epochs = 1;
  private int batchSize = 32;
  private boolean shuffle = true;
  private final Map<String, String> options = new HashMap<>();
  private Consumer<Progress> onProgress = progress -> {};

  /** A trainer with the defaults that each setter states. */
  public Dl4jTrainer() {}

  /**
   * The columns that make up the input, in order: numbers, arrays of numbers or vectors. The
   * default is {@code features}.
   */
  public Dl4jTrainer features(String... columns) {
    positive("the number of feature columns", columns.length);
    features = List.of(columns);
    return this;
  }

  /**
   * The column to learn; the default is {@code label}. A number is a class from 0 if the network
   * has several outputs, and the target if it has one. An array or a vector is the target.
   */
  public Dl4jTrainer label(String column) {
    label = column;
    return this;
  }

  /** The number of replicas. The default is one per partition; for another, rows are shuffled. */
  public Dl4jTrainer ranks(int count) {
    ranks = OptionalInt.of(positive("ranks", count));
    return this;
  }

  /** The default is 1. */
  public Dl4jTrainer epochs(int count) {
    epochs = positive("epochs", count);
    return this;
  }

  /** The rows that each rank adds to a step. The default is 32. */
  public Dl4jTrainer batchSize(int rowsPerRank) {
    batchSize = positive("batchSize", rowsPerRank);
    return this;
  }

  /** Whether each rank reorders its rows every epoch, by the network's seed. On by default. */
  public Dl4jTrainer shuffle(boolean everyEpoch) {
    shuffle = everyEpoch;
    return this;
  }

  /** Gives a setting, such as {@code MCCL_SHM_DISABLE}, a value that beats all other sources. */
  public Dl4jTrainer option(String name, String value) {
    options.put(name, value);
    return this;
  }

  /**
   * Called on the thread of {@code fit} after each epoch, and about once a second within one. If it
   * throws, training is cancelled.
   */
  public Dl4jTrainer onProgress(Consumer<Progress> listener) {
    onProgress = listener;
    return this;
  }

  /**
   * Trains the network on from its present weights, updater state and counts, and returns it. If
   * training fails the network is unchanged. Copies of its listeners run on rank 0.
   *
   * @throws IllegalArgumentException if a column, a setting or the network is unfit
   * @throws IllegalStateException if the cluster cannot run the ranks; the message gives the fix
   * @throws JcclException if a rank fails, as on a bad row; what it threw is the cause
   */
  public MultiLayerNetwork fit(MultiLayerNetwork network, Dataset<Row> data) {
    train(new LayerStack(network), data);
    return network;
  }

  /** As {@link #fit(MultiLayerNetwork, Dataset)}, for a graph with one input and one output. */
  public ComputationGraph fit(ComputationGraph network, Dataset<Row> data) {
    if (network.getNumInputArrays() != 1 || network.getNumOutputArrays() != 1) {
      throw new IllegalArgumentException(
          ("The trainer takes a graph with one input and one output, but this has %d and %d."
                  + " Train it with GradientSync.")
              .formatted(network.getNumInputArrays(), network.getNumOutputArrays()));
    }
    train(new Graph(network), data);
    return network;
  }

  private void train(Network network, Dataset<Row> data) {
    Lockstep.requireSupported(network);
    Columns columns = Columns.of(data, features, label);
    var job = new BarrierJob<>(Input.of(columns.select(data)), ranks, Map.copyOf(options));
    var training =
        new RankTraining(
            SavedNetwork.of(network), listenersOf(network), columns, epochs, batchSize, shuffle);
    byte[] trained = job.run(training, report -> onProgress.accept((Progress) report)).get(0);
    network.assign(new SavedNetwork(network.kind(), trained).restore());
  }

  private static List<TrainingListener> listenersOf(Network network) {
    for (TrainingListener listener : network.listeners()) {
      if (!(listener instanceof Serializable)) {
        throw new IllegalArgumentException(
            ("The network's listeners run on rank 0, but %s is not Serializable. Remove it, or"
                    + " follow training on the driver with onProgress.")
                .formatted(listener.getClass().getName()));
      }
    }
    return List.copyOf(network.listeners());
  }

  private static int positive(String name, int value) {
    if (value < 1) {
      throw new IllegalArgumentException(name + " must be at least 1, but is " + value);
    }
    return value;
  }
}
