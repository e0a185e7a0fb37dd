package io.jccl.djl.internal.ml;

import ai.djl.engine.EngineException;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import io.jccl.ElementType;
import io.jccl.djl.internal.network.Libtorch;
import io.jccl.djl.internal.network.OpenNetwork;
import io.jccl.djl.internal.network.TensorScope;
import io.jccl.djl.internal.replica.LossFunction;
import io.jccl.djl.internal.replica.TorchBatch;
import io.jccl.ml.internal.rows.IdRange;
import io.jccl.ml.internal.rows.ModelProbe;
import io.jccl.training.internal.rows.InputFormat;
import io.jccl.training.internal.rows.RowFormat;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Tries rows on a PyTorch network, and scores them. */
public record TorchProbe(OpenNetwork network, LossFunction loss) implements ModelProbe {
  /**
   * DJL does not tell the sizes of the layers' outputs, so a row is taken to need this multiple of
   * its own size. A first convolution of 64 channels on an image of one channel comes close.
   */
  private static final int OUTPUTS_PER_INPUT = 100;

  /** DJL does not tell an embedding's size either, so libtorch is left to refuse a larger id. */
  private static final IdRange ANY_ID = new IdRange(0, IdRange.largestExactIn(ElementType.FLOAT64));

  /** Returns a probe that only scores, and so never uses its loss. */
  public static TorchProbe forScoring(OpenNetwork network) {
    return new TorchProbe(network, LossFunction.MSE_LOSS);
  }

  static Shape shapeOf(int[] sizes) {
    return new Shape(IntStream.of(sizes).asLongStream().toArray());
  }

  @Override
  public ElementType type() {
    return network.type() == DataType.FLOAT64 ? ElementType.FLOAT64 : ElementType.FLOAT32;
  }

  @Override
  public LossKind lossKind() {
    return switch (loss) {
      case CROSS_ENTROPY -> LossKind.CROSS_ENTROPY;
      case BINARY_CROSS_ENTROPY_WITH_LOGITS -> LossKind.BINARY_CROSS_ENTROPY;
      case MSE_LOSS, L1_LOSS, HUBER_LOSS -> LossKind.OTHER;
    };
  }

  @Override
  public List<int[]> likelyShapes(int features) {
    return List.of(network.stored().format().rowShape(features));
  }

  @Override
  public @Nullable IdRange[] idRanges(int[] shape) {
    Shape row = shapeOf(shape);
    boolean takesIds = network.inputType(row) == DataType.INT64;
    IdRange[] ranges = new IdRange[takesIds ? Math.toIntExact(row.size()) : 0];
    Arrays.fill(ranges, ANY_ID);
    return ranges;
  }

  @Override
  public double[][] outputs(InputFormat input, int rows, Consumer<ByteBuffer> fill) {
    try (var scope = new TensorScope()) {
      Shape shape = new Shape(input.batchShape(rows));
      NDArray features = scope.manager().zeros(shape, TorchBatch.typeOf(input.packing()));
      fill.accept(features.toByteBuffer(true));
      double[] all =
          Libtorch.numbersOf(
              Libtorch.withGradients(false, () -> network.forward(features, false, 0)));
      int width = all.length / rows;
      return IntStream.range(0, rows)
          .mapToObj(row -> Arrays.copyOfRange(all, row * width, (row + 1) * width))
          .toArray(double[][]::new);
    } catch (EngineException e) {
      throw new IllegalArgumentException("The network fails on a row: " + Libtorch.causeOf(e), e);
    }
  }

  @Override
  public long bytesPerRow(InputFormat input) {
    return (long) OUTPUTS_PER_INPUT * input.packing().width() * type().bytes();
  }

  @Override
  public void tryLoss(RowFormat format, boolean weighted) {
    if (format.labels().width() != format.outputs()) {
      throw new IllegalArgumentException(loss + " takes a label for each output");
    }
    if (loss == LossFunction.CROSS_ENTROPY && format.outputs() == 1) {
      throw new IllegalArgumentException(
          "the cross_entropy of one output is always 0; choose the loss %s for two classes, or %s for a number"
              .formatted(LossFunction.BINARY_CROSS_ENTROPY_WITH_LOGITS, LossFunction.MSE_LOSS));
    }
  }

  @Override
  public void tryTraining(InputFormat input) {
    network.tryTraining(shapeOf(input.shape()));
  }

  @Override
  public void releaseThread() {
    network.close();
  }
}
