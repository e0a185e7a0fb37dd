package io.jccl.training.internal.model;

import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.training.internal.report.FitDescription.LayerRow;
import io.jccl.training.internal.report.FitDescription.ModelDescription;
import io.jccl.training.internal.rows.LabelFormat;
import io.jccl.training.internal.rows.LabelKind;
import io.jccl.training.internal.rows.Packing;
import io.jccl.training.internal.rows.RowFormat;
import io.jccl.training.internal.rows.TensorFormat;
import io.jccl.training.internal.rows.TensorFormat.Steps;
import io.jccl.training.internal.state.ModelState;
import io.jccl.training.internal.state.StateArray;
import io.jccl.training.internal.state.StepCounts;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * A linear regression in plain Java, whose weights form four layers. Its optimizer keeps a momentum
 * and a sum of squares for each weight, unless it is plain SGD.
 */
public final class LinearModel implements TrainableModel, StepCounts {
  public final float[] weights;
  public final float[] optimizer;

  /** The learning rate is part of the configuration. */
  public float rate = 0.05f;

  public boolean dropout;
  public float maxNorm = Float.POSITIVE_INFINITY;

  /** Rank 0 calls this after each step, if it is set. */
  public Consumer<LinearReplica> listener;

  /** Every rank calls this before it finishes the first layer's gradient. */
  public Runnable beforeFirstLayer = () -> {};

  final int planes;
  private int iterations;
  private int epochs;

  /** All that training changes, for exact comparisons. */
  public record StateCopy(FloatBuffer weights, FloatBuffer optimizer, int iterations, int epochs) {
    /** Returns the largest difference in a weight or in the optimizer's state. */
    public double distanceTo(StateCopy other) {
      return Math.max(distance(weights, other.weights), distance(optimizer, other.optimizer));
    }

    private static double distance(FloatBuffer a, FloatBuffer b) {
      return IntStream.range(0, a.limit())
          .mapToDouble(i -> Math.abs(a.get(i) - b.get(i)))
          .max()
          .orElse(0);
    }
  }

  private LinearModel(int features, int planes) {
    this.planes = planes;
    weights = new float[features];
    optimizer = new float[planes * features];
  }

  public static LinearModel withMomentum(int features) {
    var model = new LinearModel(features, 2);
    IntStream.range(0, features).forEach(i -> model.weights[i] = (i * 37 % 101 - 50) / 128f);
    return model;
  }

  /** Returns a model whose weights are 0. */
  public static LinearModel withSgd(int features, float rate) {
    var model = new LinearModel(features, 0);
    model.rate = rate;
    return model;
  }

  public StateCopy copyState() {
    return new StateCopy(
        FloatBuffer.wrap(weights.clone()), FloatBuffer.wrap(optimizer.clone()), iterations, epochs);
  }

  public RowFormat format(boolean weighted) {
    var input = new TensorFormat("x", new int[] {weights.length}, ElementType.FLOAT32, Steps.NONE);
    var label = new TensorFormat("y", new int[] {1}, ElementType.FLOAT32, Steps.NONE);
    return new RowFormat(
        List.of(input),
        List.of(new LabelFormat(label, LabelKind.TARGET, 1)),
        weighted ? "The weight" : null);
  }

  @Override
  public Replica.Factory replicaFactory() {
    return new Replica.Factory() {
      @Override
      public ElementType type() {
        return ElementType.FLOAT32;
      }

      @Override
      public long weightCount() {
        return weights.length;
      }

      @Override
      public Replica create(RowFormat format, CoreCounts cores, Buffer weights, Buffer gradient) {
        return new LinearReplica(LinearModel.this, format, weights, gradient);
      }
    };
  }

  @Override
  public String configuration() {
    return "{\"seed\": %d, \"optimizer\": {\"rate\": %s}}"
        .formatted(System.identityHashCode(this), rate);
  }

  @Override
  public ModelDescription describe() {
    return new ModelDescription(
        "Linear", List.of(new LayerRow("all", "Dense", weights.length, "Momentum")));
  }

  @Override
  public long seed() {
    return 7;
  }

  @Override
  public boolean hasListeners() {
    return listener != null;
  }

  @Override
  public Optional<String> obstacleToSharding() {
    return Optional.empty();
  }

  @Override
  public double[] weights(long start, int length) {
    return IntStream.range(0, length).mapToDouble(i -> weights[(int) start + i]).toArray();
  }

  @Override
  public ModelState state(boolean withOptimizer) {
    return new ModelState(this, new HeapArray(weights), new HeapArray(optimizer));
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

  private record HeapArray(float[] values) implements StateArray {
    @Override
    public long bytes() {
      return (long) values.length * Float.BYTES;
    }

    @Override
    public void writeTo(OutputStream out) throws IOException {
      ByteBuffer bytes = Packing.wrap(new byte[(int) bytes()]);
      bytes.asFloatBuffer().put(values);
      out.write(bytes.array());
    }

    @Override
    public void readFrom(InputStream in) throws IOException {
      Packing.wrap(in.readNBytes((int) bytes())).asFloatBuffer().get(values);
    }
  }
}
