package io.jccl.dl4j.internal.replica;

import static java.util.Objects.requireNonNullElse;

import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.dl4j.internal.network.BatchScores;
import io.jccl.dl4j.internal.network.GradientView;
import io.jccl.dl4j.internal.network.HostArrays;
import io.jccl.dl4j.internal.network.LayerParameter;
import io.jccl.dl4j.internal.network.Nd4jBatch;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.TensorLayouts;
import io.jccl.dl4j.internal.network.UpdateHook;
import io.jccl.dl4j.internal.network.UpdateRules;
import io.jccl.training.internal.model.CoreCounts;
import io.jccl.training.internal.model.EmbeddingTable;
import io.jccl.training.internal.model.Parameter;
import io.jccl.training.internal.model.ParameterRange;
import io.jccl.training.internal.model.Replica;
import io.jccl.training.internal.model.Replica.BatchOutputs;
import io.jccl.training.internal.model.Replica.GradientSum;
import io.jccl.training.internal.model.Replica.Optimizer;
import io.jccl.training.internal.model.Replica.ShardOptimizer;
import io.jccl.training.internal.model.UpdateRule;
import io.jccl.training.internal.rows.Batch;
import io.jccl.training.internal.rows.RowFormat;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.deeplearning4j.nn.conf.BackpropType;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** One rank's copy of a DL4J network. */
final class NetworkReplica implements Replica {
  /** A rank has the weights, their gradient, a second one to accumulate in, and a temporary. */
  private static final int WEIGHT_COPIES = 4;

  /**
   * This multiple of the activations covers the activations themselves, their gradients, and the
   * layers' working memory.
   */
  private static final int ACTIVATION_COPIES = 4;

  /**
   * What a rank needs to build its replica. The weights and the updater's state follow in pieces.
   *
   * @param configuration DL4J's JSON
   */
  record NetworkFactory(
      Network.Kind kind,
      String configuration,
      DataType dataType,
      long weightCount,
      List<TrainingListener> listeners)
      implements Factory {
    @Override
    public ElementType type() {
      return HostArrays.typeOf(dataType);
    }

    @Override
    public Replica create(
        RowFormat format, CoreCounts cores, @Nullable Buffer weights, @Nullable Buffer gradient) {
      Nd4jThreads.limitTo(cores);
      return new NetworkReplica(this, weights, gradient);
    }

    @Override
    public void releaseThread() {
      Nd4jThreads.releaseWorkspaces();
    }

    private INDArray rowOn(@Nullable Buffer memory) {
      return memory == null
          ? Nd4j.create(dataType, 1, weightCount)
          : HostArrays.rowOn(memory, dataType);
    }
  }

  private final List<TrainingListener> listeners;
  private final TensorLayouts layouts;
  private final ObservedNetwork observed;
  private final Network network;
  private final BatchScores scores;
  private final INDArray flatGradient;
  private final Buffer weights;
  private final Buffer gradient;
  private final Map<EmbeddingTable, EmbeddingGradient> sparseTables = new HashMap<>();
  private List<SyncBatchNorm> batchNorms = List.of();

  private NetworkReplica(
      NetworkFactory factory, @Nullable Buffer weights, @Nullable Buffer gradient) {
    listeners = factory.listeners;
    INDArray gradientRow = factory.rowOn(gradient);
    observed =
        new ObservedNetwork(
            factory.kind, factory.configuration, factory.rowOn(weights), gradientRow);
    network = observed.network();
    TensorLayouts.settleOutputOrders(network);
    layouts = new TensorLayouts(network);
    scores = new BatchScores(network);
    flatGradient = gradientRow.reshape(gradientRow.length());
    this.weights = requireNonNullElse(weights, HostArrays.bufferOf(network.model().params()));
    this.gradient = requireNonNullElse(gradient, HostArrays.bufferOf(flatGradient));
  }

  @Override
  public List<LayerParameter> parameters() {
    return LayerParameter.allOf(network);
  }

  @Override
  public Buffer weights() {
    return weights;
  }

  @Override
  public Buffer gradient() {
    return gradient;
  }

  @Override
  public Network counts() {
    return network;
  }

  @Override
  public void normaliseOverRanks(Consumer<double[]> sumOverRanks) {
    batchNorms =
        SyncBatchNorm.layersOf(network).stream()
            .map(layer -> new SyncBatchNorm(layer, sumOverRanks))
            .toList();
  }

  /** Not every layer obeys masks: BatchNorm does not, nor does an LSTM that reads backwards. */
  @Override
  public boolean dependsOnPadding() {
    return true;
  }

  @Override
  public int segmentSteps() {
    return network.backpropType() == BackpropType.TruncatedBPTT ? network.segmentSteps() : 0;
  }

  @Override
  public void writeOnlyUsedRows(List<EmbeddingTable> tables) {
    tables.forEach(table -> sparseTables.put(table, new EmbeddingGradient(network, table)));
  }

  @Override
  public long[] usedRows(EmbeddingTable table) {
    return Objects.requireNonNull(sparseTables.get(table)).takeUsedRows();
  }

  /** The batch is copied if there are listeners, since one may keep the network's input. */
  private Nd4jBatch arraysOf(Batch batch) {
    return new Nd4jBatch(batch, layouts, /* outlivesBatch= */ !listeners.isEmpty());
  }

  @Override
  public boolean needsWholeBatches() {
    return parameters().stream().anyMatch(LayerParameter::isStatistic);
  }

  @Override
  public double backward(Batch batch, long seed, @Nullable LongConsumer finalFrom) {
    // The generator belongs to the thread, so other fits in this process keep theirs.
    Nd4j.getRandom().setSeed(seed);
    if (batch.continues()) {
      network.carryRecurrentState();
    } else if (segmentSteps() > 0) {
      network.clearRecurrentState();
    }
    double score;
    try (Nd4jBatch arrays = arraysOf(batch)) {
      score = SyncBatchNorm.during(batchNorms, () -> observed.backpropagate(arrays, finalFrom));
    }
    network.listeners().forEach(listener -> listener.onGradientCalculation(network.model()));
    return scores.termOf(score, batch.rows());
  }

  @Override
  public BatchOutputs evaluate(Batch batch) {
    try (Nd4jBatch arrays = arraysOf(batch)) {
      double term = scores.termOf(network.score(arrays), batch.rows());
      return new BatchOutputs(term, layouts.fromOutputs(network.outputs(arrays)));
    }
  }

  @Override
  public double lossOf(double total, double rows) {
    return scores.scoreOf(total, rows);
  }

  @Override
  public GradientSum newGradientSum(List<Parameter> parameters) {
    return new Nd4jGradientSum(parameters, flatGradient);
  }

  @Override
  public List<UpdateRule> updateRules() {
    return network.subtractsUpdates() ? UpdateRules.of(network, true) : List.of();
  }

  /**
   * A listener may read the updater's state, and the updates that the updater leaves in the
   * gradient. That updater runs the fused kernels too, so a listener changes no bit.
   */
  @Override
  public boolean exposesOptimizer() {
    return !listeners.isEmpty();
  }

  @Override
  public void endStep(double loss) {
    network.setScore(loss);
    network.endStep();
  }

  @Override
  public Optimizer newOptimizer() {
    network.useUpdater(UpdateHook.NONE);
    var view = new GradientView(network.updater());
    return new Optimizer() {
      @Override
      public @Nullable Buffer state() {
        return HostArrays.bufferOrNull(network.updaterState());
      }

      @Override
      public void step(int rows, double loss) {
        network.setScore(loss);
        view.scaleStatistics(1.0 / rows);
        network.descend(view.gradient(), rows);
      }
    };
  }

  @Override
  public ShardOptimizer newShardOptimizer(List<List<ParameterRange>> groups) {
    return new ShardedUpdater(network, flatGradient, groups);
  }

  @Override
  public boolean weightsAreFinite() {
    INDArray all = network.model().params();
    // The sum is a fast first test, but it also overflows for large weights that are finite.
    return Double.isFinite(HostArrays.sumOfSquares(all))
        || !(all.isNaN().any() || all.isInfinite().any());
  }

  @Override
  public long offHeapBytes(Batch oneRow, int batchRows, int shards) {
    long activations;
    try (Nd4jBatch arrays = arraysOf(oneRow)) {
      activations = network.activations(arrays).stream().mapToLong(INDArray::length).sum();
    }
    long values =
        WEIGHT_COPIES * weights.count()
            + 2 * LayerParameter.stateLengthOf(network) / shards
            + ACTIVATION_COPIES * activations * batchRows;
    return weights.type().bytes() * values;
  }

  @Override
  public List<String> attachListeners() {
    network.model().setListeners(listeners);
    return listeners.stream().map(listener -> listener.getClass().getName()).toList();
  }

  @Override
  public void onEpochStart() {
    network.listeners().forEach(listener -> listener.onEpochStart(network.model()));
  }

  @Override
  public void onEpochEnd() {
    network.listeners().forEach(listener -> listener.onEpochEnd(network.model()));
  }
}
