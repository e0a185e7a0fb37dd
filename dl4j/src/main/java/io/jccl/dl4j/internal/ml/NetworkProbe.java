package io.jccl.dl4j.internal.ml;

import io.jccl.ElementType;
import io.jccl.dl4j.internal.network.HostArrays;
import io.jccl.dl4j.internal.network.Layers;
import io.jccl.dl4j.internal.network.Nd4jBatch;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.WeightedLoss;
import io.jccl.dl4j.internal.replica.Nd4jThreads;
import io.jccl.ml.internal.rows.IdRange;
import io.jccl.ml.internal.rows.ModelProbe;
import io.jccl.ml.internal.rows.ModelProbe.LossKind;
import io.jccl.training.internal.rows.InputFormat;
import io.jccl.training.internal.rows.RowFormat;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.conf.CNN2DFormat;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.lossfunctions.ILossFunction;
import org.nd4j.linalg.lossfunctions.impl.LossBinaryXENT;
import org.nd4j.linalg.lossfunctions.impl.LossHinge;
import org.nd4j.linalg.lossfunctions.impl.LossMCXENT;
import org.nd4j.linalg.lossfunctions.impl.LossMixtureDensity;
import org.nd4j.linalg.lossfunctions.impl.LossSparseMCXENT;
import org.nd4j.linalg.lossfunctions.impl.LossSquaredHinge;

/** Tells the code that converts Spark's rows what a DL4J network takes, and runs it on batches. */
public record NetworkProbe(Network network) implements ModelProbe {
  @Override
  public ElementType type() {
    return HostArrays.typeOf(network.model().params().dataType());
  }

  @Override
  public LossKind lossKind() {
    ILossFunction loss = WeightedLoss.plainLossOf(network);
    if (loss instanceof LossMCXENT) {
      return loss instanceof LossSparseMCXENT
          ? LossKind.SPARSE_CROSS_ENTROPY
          : LossKind.CROSS_ENTROPY;
    }
    if (loss instanceof LossHinge || loss instanceof LossSquaredHinge) {
      return LossKind.HINGE;
    }
    if (loss instanceof LossBinaryXENT) {
      return LossKind.BINARY_CROSS_ENTROPY;
    }
    return loss instanceof LossMixtureDensity ? LossKind.MIXTURE_DENSITY : LossKind.OTHER;
  }

  /** Suggests flat features, and a square image if the network has a convolution. */
  @Override
  public List<int[]> likelyShapes(int width) {
    List<int[]> shapes = new ArrayList<>(List.of(new int[] {width}));
    for (Layer layer : network.layers()) {
      if (Layers.configurationOf(layer) instanceof ConvolutionLayer first) {
        int channels = (int) first.getNIn();
        int side = (int) Math.sqrt((double) width / channels);
        if (channels * side * side == width) {
          shapes.add(
              first.getCnn2dDataFormat() == CNN2DFormat.NHWC
                  ? new int[] {side, side, channels}
                  : new int[] {channels, side, side});
        }
        break;
      }
    }
    return shapes;
  }

  @Override
  public @Nullable IdRange[] idRanges(int[] shape) {
    return new EmbeddingIds(network, shape).ranges();
  }

  @Override
  public double[][] outputs(InputFormat input, int rows, Consumer<ByteBuffer> fill) {
    // The batch is closed to free its native memory at once. Its Java object is too small to
    // trigger the garbage collection that would free it otherwise.
    try (INDArray batch = Nd4jBatch.zeros(input, rows)) {
      fill.accept(Network.bytesOf(batch));
      INDArray output = network.output(batch);
      if (output.size(0) != rows) {
        // An EmbeddingLayer treats one row of n ids as n rows of one id each, so it puts out more
        // rows than it was given.
        throw new IllegalArgumentException(
            "it makes %d rows of one".formatted(output.size(0) / rows));
      }
      return output.reshape(rows, -1).toDoubleMatrix();
    }
  }

  @Override
  public long bytesPerRow(InputFormat input) {
    try (INDArray row = Nd4jBatch.zeros(input, 1)) {
      return network.activations(row).stream()
          .mapToLong(each -> each.length() * each.dataType().width())
          .sum();
    }
  }

  @Override
  public void tryLoss(RowFormat format, boolean weighted) {
    Nd4jBatch row = Nd4jBatch.zeros(format, 1);
    network.score(weighted ? row : new Nd4jBatch(row.features(), row.labels(), null));
  }

  @Override
  public void releaseThread() {
    Nd4jThreads.releaseWorkspaces();
  }
}
