package io.jccl.training.internal.model;

import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.training.internal.model.Replica.BatchOutputs;
import io.jccl.training.internal.model.Replica.Optimizer;
import io.jccl.training.internal.model.Replica.ShardOptimizer;
import io.jccl.training.internal.rows.Batch;
import io.jccl.training.internal.rows.OutputTensor;
import io.jccl.training.internal.rows.RowFormat;
import io.jccl.training.internal.state.StepCounts;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** One rank's copy of a {@link LinearModel}. The loss of a row is half its squared error. */
public final class LinearReplica implements Replica, StepCounts {
  private record LinearLayer(Object layer, long start, long end, long statePlanes, long planeStride)
      implements Parameter {
    @Override
    public long stateStart() {
      return start;
    }
  }

  public final FloatBuffer weightValues;
  public final FloatBuffer gradientValues;

  /** This is the number of rows in the last batch that the replica has trained on. */
  public int lastBatchRows;

  private final LinearModel model;
  public final RowFormat format;
  private final int width;
  private final List<Buffer> owned = new ArrayList<>();
  private final Buffer weights;
  private final Buffer gradient;
  private Consumer<LinearReplica> listener = unused -> {};
  private int iterations;
  private int epochs;

  LinearReplica(LinearModel model, RowFormat format, Buffer weights, Buffer gradient) {
    this.model = model;
    this.format = format;
    width = model.weights.length;
    this.weights = weights == null ? allocate(width) : weights;
    this.gradient = gradient == null ? allocate(width) : gradient;
    weightValues = this.weights.asByteBuffer().asFloatBuffer();
    gradientValues = this.gradient.asByteBuffer().asFloatBuffer();
  }

  private Buffer allocate(long count) {
    Buffer buffer = count == 0 ? null : Buffer.allocate(ElementType.FLOAT32, count);
    Stream.ofNullable(buffer).forEach(owned::add);
    return buffer;
  }

  /** The second layer has one weight, which is fewer than there are ranks. */
  @Override
  public List<LinearLayer> parameters() {
    int[] bounds = {0, 2, 3, width - 2, width};
    return IntStream.range(0, 4)
        .mapToObj(i -> new LinearLayer(new Object(), bounds[i], bounds[i + 1], model.planes, width))
        .toList();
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
  public boolean needsWholeBatches() {
    return false;
  }

  private double feature(Batch batch, int row, int index) {
    return batch.inputs().get(0).bytes().getFloat((row * width + index) * Float.BYTES);
  }

  private static double weightOf(Batch batch, int row) {
    return batch.weights() == null ? 1 : batch.weights()[row];
  }

  private static double errorOf(Batch batch, double[] outputs, int row) {
    return outputs[row] - batch.labels().get(0).bytes().getFloat(row * Float.BYTES);
  }

  @Override
  public BatchOutputs evaluate(Batch batch) {
    double[] outputs = new double[batch.rows()];
    double loss = 0;
    for (int row = 0; row < outputs.length; row++) {
      for (int i = 0; i < width; i++) {
        outputs[row] += weightValues.get(i) * feature(batch, row, i);
      }
      loss += weightOf(batch, row) * Math.pow(errorOf(batch, outputs, row), 2) / 2;
    }
    return new BatchOutputs(loss, List.of(new OutputTensor(new int[] {1}, outputs)));
  }

  @Override
  public double backward(Batch batch, long seed, LongConsumer finalFrom) {
    lastBatchRows = batch.rows();
    BatchOutputs forward = evaluate(batch);
    int dropped = model.dropout ? new Random(seed).nextInt(width) : -1;
    List<LinearLayer> layers = parameters();
    for (int layer = layers.size() - 1; layer >= 0; layer--) {
      if (layer == 0) {
        model.beforeFirstLayer.run();
      }
      for (int i = (int) layers.get(layer).start; i < layers.get(layer).end; i++) {
        double sum = 0;
        for (int row = 0; row < batch.rows() && i != dropped; row++) {
          sum +=
              weightOf(batch, row)
                  * errorOf(batch, forward.outputs().get(0).values(), row)
                  * feature(batch, row, i);
        }
        gradientValues.put(i, (float) sum);
      }
      if (finalFrom != null) {
        finalFrom.accept(layers.get(layer).start);
      }
    }
    return forward.lossTerm();
  }

  @Override
  public double lossOf(double total, double rows) {
    return total / rows;
  }

  private static boolean allFinite(FloatBuffer values) {
    return IntStream.range(0, values.limit()).allMatch(i -> Float.isFinite(values.get(i)));
  }

  /** The whole model is one range, whose state has the same layout as a shard's. */
  @Override
  public Optimizer newOptimizer() {
    var all = new ParameterRange(new LinearLayer(this, 0, width, model.planes, width), 0, width);
    ShardOptimizer whole = newShardOptimizer(List.of(List.of(all)));
    return new Optimizer() {
      @Override
      public Buffer state() {
        return whole.state();
      }

      @Override
      public void step(int rows, double loss) {
        whole.prepare(0, rows);
        whole.update(0);
        whole.endStep(loss);
      }
    };
  }

  @Override
  public ShardOptimizer newShardOptimizer(List<List<ParameterRange>> groups) {
    return new MomentumShard(groups);
  }

  private final class MomentumShard implements ShardOptimizer {
    private final List<List<ParameterRange>> groups;
    private final Map<Long, Integer> stateOffsets = new HashMap<>();
    private final double[] norms = new double[Float.isFinite(model.maxNorm) ? 1 : 0];
    private final Buffer state;
    private final FloatBuffer stateValues;

    MomentumShard(List<List<ParameterRange>> groups) {
      this.groups = groups;
      int length = 0;
      for (ParameterRange range : groups.stream().flatMap(List::stream).toList()) {
        stateOffsets.put(range.start(), length);
        length += (int) range.stateLength();
      }
      state = allocate(length);
      stateValues = state == null ? null : state.asByteBuffer().asFloatBuffer();
    }

    @Override
    public Buffer state() {
      return state;
    }

    @Override
    public void prepare(int group, int rows) {
      for (ParameterRange range : groups.get(group)) {
        for (int i = (int) range.start(); i < range.end(); i++) {
          gradientValues.put(i, gradientValues.get(i) / rows);
          if (norms.length > 0) {
            norms[0] += Math.pow(gradientValues.get(i), 2);
          }
        }
      }
    }

    @Override
    public double[] squaredNorms() {
      return norms;
    }

    @Override
    public void update(int group) {
      float clip = norms.length == 0 ? 1 : (float) Math.min(1, model.maxNorm / Math.sqrt(norms[0]));
      for (ParameterRange range : groups.get(group)) {
        for (int i = (int) range.start(); i < range.end(); i++) {
          float change = gradientValues.get(i) * clip;
          if (stateValues != null) {
            int momentum = stateOffsets.get(range.start()) + i - (int) range.start();
            int squares = momentum + (int) range.length();
            stateValues.put(momentum, stateValues.get(momentum) / 2 + change);
            stateValues.put(squares, stateValues.get(squares) + change * change);
            change = stateValues.get(momentum) / (1 + (float) Math.sqrt(stateValues.get(squares)));
          }
          weightValues.put(i, weightValues.get(i) - model.rate * change);
        }
      }
    }

    @Override
    public void endStep(double loss) {
      Arrays.fill(norms, 0);
      iterations++;
      listener.accept(LinearReplica.this);
    }
  }

  @Override
  public boolean weightsAreFinite() {
    return allFinite(weightValues);
  }

  @Override
  public long offHeapBytes(Batch oneRow, int batchRows, int shards) {
    return (long) Float.BYTES * width * batchRows;
  }

  @Override
  public List<String> attachListeners() {
    if (model.listener == null) {
      return List.of();
    }
    listener = model.listener;
    return List.of("TestListener");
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
    owned.forEach(Buffer::close);
  }
}
