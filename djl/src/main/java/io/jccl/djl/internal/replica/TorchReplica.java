package io.jccl.djl.internal.replica;

import ai.djl.engine.EngineException;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.NDScope;
import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.djl.internal.network.BatchPass;
import io.jccl.djl.internal.network.Libtorch;
import io.jccl.djl.internal.network.NamedTensor;
import io.jccl.djl.internal.network.OpenNetwork;
import io.jccl.djl.internal.network.StoredNetwork;
import io.jccl.djl.internal.network.TensorScope;
import io.jccl.djl.internal.replica.FlatLayout.Slot;
import io.jccl.training.internal.model.CoreCounts;
import io.jccl.training.internal.model.EmbeddingTable;
import io.jccl.training.internal.model.Parameter;
import io.jccl.training.internal.model.Replica;
import io.jccl.training.internal.model.Replica.BatchOutputs;
import io.jccl.training.internal.model.UpdateRule;
import io.jccl.training.internal.model.UpdateRule.Clipping;
import io.jccl.training.internal.model.UpdateRule.Formula;
import io.jccl.training.internal.model.UpdateRule.Rates;
import io.jccl.training.internal.rows.Batch;
import io.jccl.training.internal.rows.RowFormat;
import io.jccl.training.internal.state.StepCounts;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * One rank's copy of a PyTorch network. Its trained parameters and their gradients lie in the flat
 * arrays, so libtorch and the update work on the same memory.
 *
 * <p>A statistic, such as BatchNorm's running mean, has a tensor of its own, which is set from the
 * flat weights before each pass. Its "gradient" is its value before the pass minus its value after
 * it, times the rows. A step of SGD at the rate 1 then leaves the mean over all ranks' rows.
 */
final class TorchReplica implements Replica {
  private static final UpdateRule MEAN_OF_RANKS =
      new UpdateRule(Formula.SGD, true, Clipping.NONE, 0, (step, epoch) -> Rates.of(1));

  /** What the driver sends to each rank. */
  record ReplicaFactory(
      StoredNetwork network,
      Losses losses,
      OptimizerSettings optimizer,
      int segmentSteps,
      ElementType type,
      long weightCount)
      implements Replica.Factory {
    @Override
    public Replica create(
        RowFormat format, CoreCounts cores, @Nullable Buffer weights, @Nullable Buffer gradient) {
      Libtorch.useThreads(cores.granted());
      return new TorchReplica(this, format, weights, gradient);
    }
  }

  /** A slot with its optimizer's state, whose planes follow one another. */
  private record SlotParameter(Slot slot, long statePlanes, long stateStart) implements Parameter {
    @Override
    public Object layer() {
      return slot;
    }

    @Override
    public long start() {
      return slot.start();
    }

    @Override
    public long end() {
      return slot.end();
    }

    @Override
    public long planeStride() {
      return end() - start();
    }
  }

  /** A statistic's own tensor, and its parts of the flat weights and the flat gradient. */
  private record Statistic(NDArray tensor, NDArray agreed, NDArray change) {}

  private final OpenNetwork network;
  private final FreedMemoryCache cache;
  private final BatchLoss loss;
  private final int segmentSteps;
  private final Buffer weights;
  private final Buffer gradient;
  private final StepCounts counts = new FitCounts();
  private final List<Buffer> ownBuffers = new ArrayList<>();
  private final List<SlotParameter> parameters = new ArrayList<>();
  private final List<UpdateRule> rules = new ArrayList<>();

  /**
   * These are the parameters whose gradients this class sets to zero before each pass, by their
   * starts in the flat arrays. The caller does so for the tables of {@link #writeOnlyUsedRows}.
   */
  private final Map<Long, NDArray> zeroed = new HashMap<>();

  private final List<Statistic> statistics = new ArrayList<>();

  /** This is the recurrent state after the last segment, without its history. */
  private NDList state = new NDList();

  private TorchReplica(
      ReplicaFactory factory,
      RowFormat format,
      @Nullable Buffer sharedWeights,
      @Nullable Buffer sharedGradient) {
    List<LossFunction> functions = factory.losses().forLabels(format.labels());
    segmentSteps = factory.segmentSteps();
    network = factory.network().openWithSparseGradients();
    loss = new BatchLoss(functions, network.type());
    FlatLayout layout = FlatLayout.of(network.tensors(), network.type());
    weights = sharedWeights == null ? allocate(layout, ownBuffers) : sharedWeights;
    gradient = sharedGradient == null ? allocate(layout, ownBuffers) : sharedGradient;
    long stateLength = 0;
    for (Slot slot : layout.slots()) {
      UpdateRule rule = slot.isTrained() ? factory.optimizer().rule() : MEAN_OF_RANKS;
      rules.add(rule);
      parameters.add(new SlotParameter(slot, rule.formula().planes(), stateLength));
      stateLength += rule.formula().planes() * slot.array().size();
    }
    layout.trained().forEach(this::moveIntoFlatArrays);
    for (Slot slot : layout.statistics()) {
      statistics.add(
          new Statistic(
              slot.array(),
              layout.view(slot, weights, network.manager()),
              layout.view(slot, gradient, network.manager())));
    }
    cache = FreedMemoryCache.open();
  }

  private static Buffer allocate(FlatLayout layout, List<Buffer> owned) {
    Buffer buffer = layout.allocate();
    owned.add(buffer);
    return buffer;
  }

  /** Once a gradient exists, libtorch adds to it in place, so it stays where it is put here. */
  private void moveIntoFlatArrays(Slot slot) {
    slot.array().set(slot.bytesIn(weights));
    Libtorch.defineGradient(slot.array());
    slot.array().getGradient().set(slot.bytesIn(gradient));
    zeroed.put(slot.start(), slot.array());
  }

  @Override
  public List<? extends Parameter> parameters() {
    return parameters;
  }

  @Override
  public List<UpdateRule> updateRules() {
    return rules;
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
  public StepCounts counts() {
    return counts;
  }

  @Override
  public int segmentSteps() {
    return segmentSteps;
  }

  @Override
  public void writeOnlyUsedRows(List<EmbeddingTable> tables) {
    tables.forEach(table -> zeroed.remove(table.start()));
  }

  @Override
  public boolean needsWholeBatches() {
    return !statistics.isEmpty();
  }

  /** DJL has no hook inside libtorch's backward pass, so no part of the gradient is final early. */
  @Override
  public double backward(Batch batch, long seed, @Nullable LongConsumer finalFrom) {
    try (var scope = new TensorScope()) {
      NDArray total =
          Libtorch.withGradients(
              true,
              () ->
                  loss.total(
                      trainingOutputs(batch, seed, scope.manager()), batch, scope.manager()));
      zeroed.values().forEach(Libtorch::zeroGradient);
      Libtorch.backward(total);
      for (Statistic each : statistics) {
        Libtorch.copy(each.agreed.sub(each.tensor).muli(batch.rows()), each.change);
      }
      return Libtorch.numbersOf(total)[0];
    }
  }

  private NDList trainingOutputs(Batch batch, long seed, NDManager manager) {
    try {
      return trainingOutputs(batch, true, seed, manager);
    } catch (EngineException e) {
      if (batch.rows() > 1 || statistics.isEmpty()) {
        throw e;
      }
      // BatchNorm cannot take statistics from the single row that may be left for an epoch's last
      // batch. That row is trained with the running statistics.
      return trainingOutputs(batch, false, seed, manager);
    }
  }

  private NDList trainingOutputs(
      Batch batch, boolean inTrainingMode, long seed, NDManager manager) {
    BatchPass pass = passOver(batch, manager);
    if (segmentSteps == 0) {
      return pass.outputs(inTrainingMode, seed);
    }
    BatchPass.Result result =
        pass.segment(batch.continues() ? state : new NDList(), inTrainingMode, seed);
    state.close();
    state = new NDList();
    for (NDArray tensor : result.state()) {
      NDArray kept = tensor.stopGradient().duplicate();
      NDScope.unregister(kept);
      kept.attach(network.manager());
      state.add(kept);
    }
    return result.outputs();
  }

  private BatchPass passOver(Batch batch, NDManager manager) {
    statistics.forEach(each -> Libtorch.copy(each.agreed, each.tensor));
    return new BatchPass(network, batch, manager);
  }

  @Override
  public BatchOutputs evaluate(Batch batch) {
    try (var scope = new TensorScope()) {
      NDList outputs =
          Libtorch.withGradients(false, () -> passOver(batch, scope.manager()).outputs(false, 0));
      return new BatchOutputs(
          Libtorch.numbersOf(loss.total(outputs, batch, scope.manager()))[0],
          loss.predictionsOf(outputs).map(Libtorch::toHeap).toList());
    }
  }

  @Override
  public double lossOf(double total, double rows) {
    return total / rows;
  }

  /** The estimate leaves out the layers' outputs, whose sizes DJL does not tell. */
  @Override
  public long offHeapBytes(Batch oneRow, int batchRows, int shards) {
    long tensors =
        network.tensors().stream().map(NamedTensor::array).mapToLong(NamedTensor::bytesOf).sum();
    long inputBytes = oneRow.inputs().stream().mapToLong(input -> input.bytes().remaining()).sum();
    long planes = parameters.stream().mapToLong(p -> p.statePlanes() * p.planeStride()).sum();
    // libtorch computes a gradient in memory of its own before it adds it to the flat one.
    long values = 2 * weights.count() + planes / shards;
    return tensors + batchRows * inputBytes + values * weights.type().bytes();
  }

  @Override
  public void close() {
    network.close();
    ownBuffers.forEach(Buffer::close);
    cache.close();
  }
}
