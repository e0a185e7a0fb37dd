package io.jccl.training.internal.model;

import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.training.internal.rows.Batch;
import io.jccl.training.internal.rows.OutputTensor;
import io.jccl.training.internal.rows.RowFormat;
import io.jccl.training.internal.state.StepCounts;
import java.io.Serializable;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * One rank's copy of a model, in any framework. The replica does the arithmetic, and communicates
 * only through the sum that {@link #normaliseOverRanks} gives it. One thread calls it at a time,
 * and only the thread that has built it runs its passes and closes it.
 *
 * <p>The weights and the gradient are flat arrays in native memory, which hold the parameters in
 * order. Backpropagation is expected to finish the gradient from its end towards its start.
 */
public interface Replica extends AutoCloseable {
  /** Builds the replica on each rank, to which the cluster sends a copy of the factory. */
  interface Factory extends Serializable {
    ElementType type();

    long weightCount();

    /**
     * Returns a replica whose weights are yet to be set. It must keep its weights and its gradient
     * in the given buffers, and allocate by itself in place of a null.
     */
    Replica create(
        RowFormat format, CoreCounts cores, @Nullable Buffer weights, @Nullable Buffer gradient);

    /** Frees what the framework keeps for the calling thread, once its replica is unreachable. */
    default void releaseThread() {}
  }

  /** Adds up some consecutive parameters' gradients over the batches of one step. */
  interface GradientSum {
    /**
     * Takes in what backpropagation has just written. After the last batch the gradient is the sum.
     */
    void addBatch(int rows, boolean last);

    /** Sets the gradient to zero, for a step in which this rank has no rows. */
    void clear();

    boolean isFinite();

    /** Frees the memory that the sum has allocated, unless it leaves that to the collector. */
    default void close() {}
  }

  /** Updates all weights from the whole gradient. */
  interface Optimizer {
    /** Returns the optimizer's whole state, or null if it keeps none. */
    @Nullable Buffer state();

    /** Takes one step, and counts it. The gradient is the sum over so many rows. */
    void step(int rows, double loss);
  }

  /** Updates only this rank's ranges of the weights, which come in numbered groups. */
  interface ShardOptimizer {
    /**
     * Returns the state of one range after another, each with all its planes (see {@link
     * Parameter}); or null for none.
     */
    @Nullable Buffer state();

    /** Readies a group's gradient, which is the sum over so many rows, and adds to the norms. */
    void prepare(int group, int rows);

    /**
     * Returns the sums of squares that clipping needs, or an empty array. The caller sums them over
     * the ranks in place, after the last {@link #prepare} and before the first {@link #update}.
     */
    double[] squaredNorms();

    void update(int group);

    /** Counts the step, once the weights of all ranks have arrived. */
    void endStep(double loss);
  }

  /**
   * What a model makes of a batch without training.
   *
   * @param lossTerm as {@link #backward} returns it
   * @param outputs one for each of the format's labels
   */
  record BatchOutputs(double lossTerm, List<OutputTensor> outputs) {}

  List<? extends Parameter> parameters();

  Buffer weights();

  Buffer gradient();

  StepCounts counts();

  /** Returns whether the rows of a batch affect each other, so that a batch must not be split. */
  boolean needsWholeBatches();

  /** Returns whether the amount of padding after a sequence may change the gradient. */
  default boolean dependsOnPadding() {
    return false;
  }

  /**
   * Makes BatchNorm take its statistics from the rows of all ranks, in every later {@link
   * #backward}. Only a replica whose model says that it can is asked to.
   *
   * @param sumOverRanks replaces an array by its sum over the ranks. Every rank must give it arrays
   *     of the same lengths, in the same order
   */
  default void normaliseOverRanks(Consumer<double[]> sumOverRanks) {
    throw new UnsupportedOperationException("The replica has only statistics of its own rows");
  }

  /**
   * Returns the most steps of a sequence that one pass takes under truncated backpropagation, or 0
   * for whole sequences. The replica then keeps its recurrent state from one {@link Batch#segment}
   * to the next.
   */
  default int segmentSteps() {
    return 0;
  }

  /**
   * Says that the caller sets the gradients of these tables back to zero after every {@link
   * #backward}, so that the replica need only write the rows that it has used.
   */
  default void writeOnlyUsedRows(List<EmbeddingTable> tables) {}

  /**
   * Returns, once each, the rows of such a table whose gradient the last {@link #backward} may have
   * written. By default it reads the table's whole gradient to find them.
   */
  default long[] usedRows(EmbeddingTable table) {
    return table.nonZeroRows(table.sliceOf(gradient()));
  }

  /**
   * Overwrites the gradient with the sum over the batch's rows, and returns the batch's term in the
   * total that {@link #lossOf} takes.
   *
   * @param seed decides all that is random, such as dropout
   * @param finalFrom may be called with ever lower indices, each time that the gradient is final
   *     from that index to its end
   */
  double backward(Batch batch, long seed, @Nullable LongConsumer finalFrom);

  BatchOutputs evaluate(Batch batch);

  /** Returns the loss of so many rows, whose batches' terms add up to the total. */
  double lossOf(double total, double rows);

  default GradientSum newGradientSum(List<Parameter> parameters) {
    long start = parameters.get(0).start();
    long end = parameters.get(parameters.size() - 1).end();
    return new PlainGradientSum(gradient().slice(start, end - start));
  }

  /**
   * Returns a rule for each of the {@link #parameters}, in their order, by which JCCL updates the
   * weights itself. A replica that returns no rules is asked for an optimizer of its own.
   */
  default List<UpdateRule> updateRules() {
    return List.of();
  }

  /**
   * Returns whether the user's code may look into the optimizer. An update that is not sharded then
   * takes {@link #newOptimizer}, even if there are rules.
   */
  default boolean exposesOptimizer() {
    return false;
  }

  /** Makes the optimizer. The caller calls either this or {@link #newShardOptimizer}, once. */
  default Optimizer newOptimizer() {
    throw new UnsupportedOperationException("The replica has neither rules nor an optimizer");
  }

  default ShardOptimizer newShardOptimizer(List<List<ParameterRange>> groups) {
    throw new UnsupportedOperationException("The replica has neither rules nor an optimizer");
  }

  /**
   * Ends a step in which JCCL has changed all weights by the {@link #updateRules}. The replica must
   * count the step.
   */
  default void endStep(double loss) {
    counts().setCounts(counts().iterationCount() + 1, counts().epochCount());
  }

  /** By default, a float64 weight that is too large to be squared does not count as finite. */
  default boolean weightsAreFinite() {
    return Double.isFinite(FlatArrays.sumOfSquares(weights()));
  }

  /**
   * Returns an upper estimate of the replica's native memory, if {@code shards} ranks share the
   * optimizer's state and a batch has {@code batchRows} rows like the given one.
   */
  long offHeapBytes(Batch oneRow, int batchRows, int shards);

  /** Starts to call the user's listeners, and returns their names. Only rank 0 calls this. */
  default List<String> attachListeners() {
    return List.of();
  }

  default void onEpochStart() {}

  default void onEpochEnd() {}

  /** Frees the memory that the replica has allocated, unless it leaves that to the collector. */
  @Override
  default void close() {}
}
