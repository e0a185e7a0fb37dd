package io.jccl.training.internal.model;

import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.training.internal.model.Replica.BatchOutputs;
import io.jccl.training.internal.rows.Batch;
import io.jccl.training.internal.rows.RowFormat;
import io.jccl.training.internal.rows.TensorFormat;
import io.jccl.training.internal.rows.TensorFormat.Steps;
import io.jccl.training.internal.state.StepCounts;
import java.util.List;
import java.util.function.LongConsumer;
import java.util.stream.IntStream;

/**
 * A replica that has only rules, with one parameter for each. It has no model: a batch brings its
 * gradient along. Every parameter has two planes, whether its rule needs them or not.
 */
public final class RuleReplica implements Replica, StepCounts {
  /** Every parameter has the given length. */
  public record Rules(ElementType type, int length, List<UpdateRule> rules) implements Factory {
    @Override
    public long weightCount() {
      return (long) length * rules.size();
    }

    @Override
    public Replica create(RowFormat format, CoreCounts cores, Buffer weights, Buffer gradient) {
      return new RuleReplica(this, weights, gradient);
    }
  }

  /** A batch whose gradient, summed over its rows, is the given one. */
  public static Batch givenGradient(int rows, double... gradient) {
    var input =
        new TensorFormat("gradient", new int[] {gradient.length}, ElementType.FLOAT64, Steps.NONE);
    Batch batch = Batch.zeros(RowFormat.ofInputs(List.of(input)), rows, tensor -> 1);
    batch.inputs().get(0).setAll(i -> i < gradient.length ? gradient[i] : 0);
    return batch;
  }

  private record RuleParameter(Object layer, long start, long end) implements Parameter {
    @Override
    public long statePlanes() {
      return 2;
    }

    @Override
    public long stateStart() {
      return 2 * start;
    }

    @Override
    public long planeStride() {
      return end - start;
    }
  }

  private final Rules model;
  private final Buffer weights;
  private final Buffer gradient;
  private int iterations;
  private int epochs;

  private RuleReplica(Rules model, Buffer weights, Buffer gradient) {
    this.model = model;
    this.weights = weights == null ? Buffer.allocate(model.type, model.weightCount()) : weights;
    this.gradient = gradient == null ? Buffer.allocate(model.type, model.weightCount()) : gradient;
  }

  /** Copies the values to the buffer, rounded to its type. */
  public static void put(double[] values, Buffer target) {
    float[] rounded = new float[values.length];
    IntStream.range(0, values.length).forEach(i -> rounded[i] = (float) values[i]);
    (target.type() == ElementType.FLOAT32 ? Buffer.of(rounded) : Buffer.of(values)).copyTo(target);
  }

  @Override
  public List<? extends Parameter> parameters() {
    long length = model.length;
    return IntStream.range(0, model.rules.size())
        .mapToObj(i -> new RuleParameter(new Object(), i * length, (i + 1) * length))
        .toList();
  }

  @Override
  public List<UpdateRule> updateRules() {
    return model.rules;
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
    return this;
  }

  @Override
  public double backward(Batch batch, long seed, LongConsumer finalFrom) {
    put(batch.inputs().get(0).valuesAt(0, 0), gradient);
    return 0;
  }

  @Override
  public double lossOf(double total, double rows) {
    return total / rows;
  }

  @Override
  public BatchOutputs evaluate(Batch batch) {
    throw new UnsupportedOperationException();
  }

  @Override
  public boolean needsWholeBatches() {
    return false;
  }

  @Override
  public long offHeapBytes(Batch oneRow, int batchRows, int shards) {
    return 0;
  }

  @Override
  public int iterationCount() {
    return iterations;
  }

  @Override
  public int epochCount() {
    return epochs;
  }

  @Override
  public void setCounts(int iterations, int epochs) {
    this.iterations = iterations;
    this.epochs = epochs;
  }

  @Override
  public void close() {
    weights.close();
    gradient.close();
  }
}
