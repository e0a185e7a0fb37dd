package io.jccl.dl4j;

import io.jccl.ElementType;
import io.jccl.JcclException;
import io.jccl.dl4j.internal.data.Placement;
import io.jccl.dl4j.internal.data.Selection;
import io.jccl.dl4j.internal.network.Graph;
import io.jccl.dl4j.internal.network.LayerStack;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.report.ColumnNames;
import io.jccl.dl4j.internal.sync.Exchange;
import io.jccl.dl4j.internal.sync.Lockstep;
import io.jccl.spark.internal.job.BarrierJob;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.deeplearning4j.nn.conf.BackpropType;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.jspecify.annotations.Nullable;

/**
 * Trains a network on a DataFrame, with one replica per rank. Each row counts once per epoch,
 * however the rows are spread. The setters change this trainer and return it.
 */
public final class Dl4jTrainer {
  private List<String> features = List.of("features");
  private String label = "label";
  private @Nullable String weight;
  private int[] inputShape = {};
  private @Nullable Dataset<Row> validation;
  private OptionalInt ranks = OptionalInt.empty();
  private int epochs = 1;
  private int batchSize = 32;
  private int batchesPerStep = 1;
  private boolean shuffle = true;
  private OptionalLong seed = OptionalLong.empty();
  private int patience;
  private double minImprovement;
  private int mostSkippedSteps;
  private @Nullable String checkpointFolder;
  private int checkpointSteps;
  private int maxRestarts = 3;
  private @Nullable Long memoryBudget;
  private @Nullable Boolean overlap;
  private @Nullable Boolean shardUpdater;
  private @Nullable ElementType compression;
  private final Map<String, String> options = new HashMap<>();
  private boolean showProgress = true;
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

  /**
   * A column of numbers from 0 up, by which each row's loss is weighed. Only their ratios count.
   */
  public Dl4jTrainer weight(String column) {
    weight = column;
    return this;
  }

  /**
   * The shape of one row's features, such as {@code 3, 32, 48}, with the last index running
   * fastest. By default they are flat, or square images if the network needs images.
   */
  public Dl4jTrainer inputShape(int... sizes) {
    for (int size : sizes) {
      positive("each size of inputShape", size);
    }
    inputShape = sizes.clone();
    return this;
  }

  /** Rows with the same columns, to score after every epoch. */
  public Dl4jTrainer validation(Dataset<Row> rows) {
    validation = rows;
    return this;
  }

  /** The number of replicas. The default is one per partition. */
  public Dl4jTrainer ranks(int count) {
    ranks = OptionalInt.of(positive("ranks", count));
    return this;
  }

  /** The default is 1. */
  public Dl4jTrainer epochs(int count) {
    epochs = positive("epochs", count);
    return this;
  }

  /** The rows that a rank passes through the network at once. The default is 32. */
  public Dl4jTrainer batchSize(int rowsPerRank) {
    batchSize = positive("batchSize", rowsPerRank);
    return this;
  }

  /** The batches whose gradients each rank adds up for one step. The default is 1. */
  public Dl4jTrainer accumulate(int batches) {
    batchesPerStep = positive("accumulate", batches);
    return this;
  }

  /**
   * Whether the rows are spread evenly and at random over the ranks, and reordered every epoch. On
   * by default. If it is off and there are as many partitions as ranks, each rank takes one as it
   * is.
   */
  public Dl4jTrainer shuffle(boolean on) {
    shuffle = on;
    return this;
  }

  /** The seed of the rows' order and of dropout. The default is the network's. */
  public Dl4jTrainer seed(long value) {
    seed = OptionalLong.of(value);
    return this;
  }

  /**
   * Stops once so many epochs in a row have not lowered the best validation loss by more than
   * {@code minImprovement}. Stopped or not, the network ends as it was after the best epoch.
   */
  public Dl4jTrainer earlyStopping(int patience, double minImprovement) {
    if (!Double.isFinite(minImprovement) || minImprovement < 0) {
      throw new IllegalArgumentException(
          "minImprovement must be at least 0, but is " + minImprovement);
    }
    this.patience = positive("patience", patience);
    this.minImprovement = minImprovement;
    return this;
  }

  /**
   * How many steps all ranks may skip, each with a warning, because one's loss or gradient is not
   * finite. The next such step fails the fit. The default is 0.
   */
  public Dl4jTrainer skipNonFiniteSteps(int most) {
    requireAtLeast(0, "skipNonFiniteSteps", most);
    mostSkippedSteps = most;
    return this;
  }

  /**
   * A folder for this fit's checkpoints, on any Hadoop file system; a local one is the driver's. A
   * fit goes on from the last good one there, even in a new application, and leaves the last two.
   * By default checkpoints are temporary, unless the fit fails.
   */
  public Dl4jTrainer checkpoints(String folder) {
    checkpointFolder = folder;
    return this;
  }

  /**
   * The steps between checkpoints, beside one after each epoch. By default a restart loses at most
   * 10 s of work, or more where that would cost over 5% of the time.
   */
  public Dl4jTrainer checkpointEvery(int steps) {
    checkpointSteps = positive("checkpointEvery", steps);
    return this;
  }

  /** How often the ranks are started again after one is lost. The default is 3. */
  public Dl4jTrainer maxRestarts(int count) {
    requireAtLeast(0, "maxRestarts", count);
    maxRestarts = count;
    return this;
  }

  /**
   * The heap that a rank may fill with rows before it spills the rest to Spark's local folders. By
   * default an executor's ranks share a fifth of its heap. It has no effect on the result.
   */
  public Dl4jTrainer memoryBudget(long bytesPerRank) {
    requireAtLeast(0, "memoryBudget", bytesPerRank);
    memoryBudget = bytesPerRank;
    return this;
  }

  /**
   * Whether gradients travel while backpropagation goes on. It has no effect on the result. By
   * default they do if the ranks are on several hosts and the network has no listeners, which could
   * not read the gradient.
   */
  public Dl4jTrainer overlap(boolean on) {
    overlap = on;
    return this;
  }

  /**
   * Whether each rank updates one share of the weights, and keeps the updater's state for that
   * alone. By default it does from 50,000 weights up, if there is no compression and the network
   * has no listeners, which could not read or change the updater.
   */
  public Dl4jTrainer shardUpdater(boolean on) {
    shardUpdater = on;
    return this;
  }

  /**
   * Sends a float32 network's gradients as {@link ElementType#FLOAT16} or {@link
   * ElementType#BFLOAT16}, for slow links. What a rank loses by rounding joins its next gradient.
   * The default, {@link ElementType#FLOAT32}, sends them as they are.
   */
  public Dl4jTrainer compression(ElementType type) {
    if (!type.isFloatingPoint() || type == ElementType.FLOAT64) {
      throw new IllegalArgumentException(
          "compression must be float16, bfloat16 or, for none, float32, but is " + type);
    }
    compression = type == ElementType.FLOAT32 ? null : type;
    return this;
  }

  /** Gives a setting, such as {@code MCCL_SHM_DISABLE}, a value that beats all other sources. */
  public Dl4jTrainer option(String name, String value) {
    options.put(name, value);
    return this;
  }

  /** Whether standard error gets a bar if it is a terminal, and lines if not. On by default. */
  public Dl4jTrainer showProgress(boolean on) {
    showProgress = on;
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
   * Trains the network on from its present weights, updater state and counts, and changes it in
   * place. If training fails the network is unchanged, and the error says where the last checkpoint
   * is. Copies of its listeners run on rank 0.
   *
   * @throws IllegalArgumentException if a column, a row, a setting, the network or a checkpoint is
   *     unfit
   * @throws IllegalStateException if the cluster cannot run the ranks; the message gives the fix
   * @throws JcclException if a rank fails, with what it threw as the cause, or too many are lost
   */
  public TrainingSummary fit(MultiLayerNetwork network, Dataset<Row> data) {
    return fit(new LayerStack(network), data);
  }

  /** As {@link #fit(MultiLayerNetwork, Dataset)}, for a graph with one input and one output. */
  public TrainingSummary fit(ComputationGraph network, Dataset<Row> data) {
    return fit(new Graph(network), data);
  }

  TrainingSummary fit(Network network, Dataset<Row> data) {
    requireSupported(network);
    if (patience > 0 && validation == null) {
      throw new IllegalArgumentException("earlyStopping needs validation rows to judge epochs by");
    }
    var plan =
        new TrainingPlan(
            epochs,
            batchSize,
            batchesPerStep,
            shuffle,
            seed.orElse(network.model().conf().getSeed()),
            patience,
            minImprovement,
            mostSkippedSteps,
            checkpointSteps,
            IntStream.of(inputShape).boxed().toList(),
            memoryBudget,
            Exchange.choose(network, overlap, shardUpdater, compression));
    var selection = new Selection(features, label, weight, inputShape);
    var placement = new Placement(data, validation, selection, network, plan.seed());
    var job =
        new BarrierJob<>(
            placement.input(ranks, shuffle), ranks, Map.copyOf(options), /* reproducible= */ true);
    ColumnNames names = ColumnNames.of(data.schema(), features, label);
    try (ProgressDisplay display = ProgressDisplay.onStandardError()) {
      Consumer<Progress> listener = showProgress ? display.andThen(onProgress) : onProgress;
      return new TrainingJob(job, names, plan, maxRestarts, listener)
          .run(network, data.sparkSession(), checkpointFolder);
    }
  }

  private static void requireSupported(Network network) {
    Lockstep.requireSupported(network);
    if (network.model() instanceof ComputationGraph graph
        && (graph.getNumInputArrays() != 1 || graph.getNumOutputArrays() != 1)) {
      throw new IllegalArgumentException(
          ("The trainer takes a graph with one input and one output, but this has %d and %d."
                  + " Train it with GradientSync.")
              .formatted(graph.getNumInputArrays(), graph.getNumOutputArrays()));
    }
    if (network.backpropType() == BackpropType.TruncatedBPTT) {
      throw new IllegalArgumentException(
          "The trainer takes no sequences of labels, which truncated BPTT needs. Use BackpropType.Standard, or train with GradientSync.");
    }
  }

  private static int positive(String name, int value) {
    requireAtLeast(1, name, value);
    return value;
  }

  private static void requireAtLeast(int least, String name, long value) {
    if (value < least) {
      throw new IllegalArgumentException(
          "%s must be at least %d, but is %d".formatted(name, least, value));
    }
  }
}
