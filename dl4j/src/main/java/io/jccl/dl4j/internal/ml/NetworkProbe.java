package io.jccl.dl4j.internal.ml;

import io.jccl.ElementType;
import io.jccl.dl4j.internal.network.HostArrays;
import io.jccl.dl4j.internal.network.Layers;
import io.jccl.dl4j.internal.network.Nd4jBatch;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.TensorLayouts;
import io.jccl.dl4j.internal.network.WeightedLoss;
import io.jccl.dl4j.internal.replica.Nd4jThreads;
import io.jccl.ml.internal.rows.IdRange;
import io.jccl.ml.internal.rows.ModelProbe;
import io.jccl.ml.internal.rows.ModelProbe.InputData;
import io.jccl.ml.internal.rows.ModelProbe.InputOption;
import io.jccl.ml.internal.rows.ModelProbe.LossKind;
import io.jccl.training.internal.rows.Batch;
import io.jccl.training.internal.rows.OutputTensor;
import io.jccl.training.internal.rows.RowFormat;
import java.util.ArrayList;
import java.util.List;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.conf.BackpropType;
import org.deeplearning4j.nn.conf.CNN2DFormat;
import org.deeplearning4j.nn.conf.layers.Convolution1DLayer;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.EmbeddingSequenceLayer;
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
public record NetworkProbe(Network network, TensorLayouts layouts) implements ModelProbe {
  public NetworkProbe(Network network) {
    this(network, new TensorLayouts(network));
  }

  @Override
  public List<String> inputNames(int columns) {
    return network.inputNames();
  }

  @Override
  public String outputName(int output) {
    return network.outputNames().get(output);
  }

  @Override
  public ElementType type() {
    return HostArrays.typeOf(network.model().params().dataType());
  }

  @Override
  public LossKind lossKind(int output, String label, int width) {
    return kindOf(WeightedLoss.plainLossOf(network, output));
  }

  static LossKind kindOf(@Nullable ILossFunction loss) {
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

  /**
   * Suggests a sequence where an array can be one, a nested array's own shape, flat features, and
   * an image if the input reaches a convolution.
   */
  @Override
  public List<InputOption> optionsFor(String name, InputData data) {
    int input = network.inputNames().indexOf(name);
    ElementType type = type() == ElementType.FLOAT64 ? type() : ElementType.FLOAT32;
    int[] shape = data.shape();
    if (data.source() == InputData.Source.GIVEN) {
      return List.of(new InputOption(shape, type, false, false));
    }
    List<InputOption> options = new ArrayList<>();
    ConvolutionLayer convolution = firstOf(network.layersAfter(input), ConvolutionLayer.class);
    boolean takesImages = convolution != null && !(convolution instanceof Convolution1DLayer);
    boolean channelsLast =
        convolution != null && convolution.getCnn2dDataFormat() == CNN2DFormat.NHWC;
    boolean takesIds = firstOf(network.layersOn(input), EmbeddingSequenceLayer.class) != null;
    if (data.mayBeSequence() && (shape.length == 2 ? !takesImages : takesIds)) {
      options.add(new InputOption(data.stepShape(), type, true, false));
    } else if (data.mayBeSequence() && data.size() == 1) {
      // A recurrent network may also take an array of one number as flat features, but longer rows
      // would not fit that form. So the sequence is tried first.
      options.add(new InputOption(new int[] {1}, type, true, false));
    }
    if (takesImages && (shape.length == 2 || shape.length == 3)) {
      int channels = shape.length == 2 ? 1 : shape[0];
      int[] image =
          imageShape(channels, shape[shape.length - 2], shape[shape.length - 1], channelsLast);
      options.add(new InputOption(image, type, false, channelsLast && channels > 1));
      if (data.mayBeSequence()) {
        options.add(new InputOption(data.stepShape(), type, true, false));
      }
      if (channelsLast) {
        // The flat form is left out, since in it the image would keep its channels first.
        return options;
      }
    } else if (shape.length > 1) {
      options.add(new InputOption(shape, type, false, false));
    }
    options.add(new InputOption(new int[] {data.size()}, type, false, false));
    if (convolution != null && takesImages && shape.length < 2) {
      int channels = (int) convolution.getNIn();
      int side = (int) Math.sqrt((double) data.size() / channels);
      if (channels * side * side == data.size()) {
        options.add(
            new InputOption(imageShape(channels, side, side, channelsLast), type, false, false));
      }
    }
    if (data.mayBeSequence() && shape.length == 1 && !takesIds) {
      options.add(new InputOption(new int[] {1}, type, true, false));
    }
    return options;
  }

  private static int[] imageShape(int channels, int height, int width, boolean channelsLast) {
    return channelsLast ? new int[] {height, width, channels} : new int[] {channels, height, width};
  }

  private static <L> @Nullable L firstOf(List<Layer> layers, Class<L> kind) {
    return layers.stream()
        .map(Layers::configurationOf)
        .filter(kind::isInstance)
        .map(kind::cast)
        .findFirst()
        .orElse(null);
  }

  @Override
  public @Nullable IdRange[] idRanges(Batch zeros, int input) {
    return new EmbeddingIds(network, layouts, zeros, input).ranges();
  }

  @Override
  public List<OutputTensor> outputs(Batch batch) {
    try (var arrays = new Nd4jBatch(batch, layouts, /* outlivesBatch= */ false)) {
      INDArray[] outputs = network.outputs(arrays);
      for (INDArray output : outputs) {
        if (output.size(0) != batch.rows()) {
          // An EmbeddingLayer treats one row of n ids as n rows of one id each, and a plain output
          // layer does so with the steps of a sequence.
          throw new IllegalArgumentException(
              "it makes %d rows of one".formatted(output.size(0) / batch.rows()));
        }
      }
      return layouts.fromOutputs(outputs);
    } finally {
      network.forgetInputs();
    }
  }

  @Override
  public long bytesPerRow(Batch row) {
    try (var arrays = new Nd4jBatch(row, layouts, /* outlivesBatch= */ false)) {
      return network.activations(arrays).stream()
          .mapToLong(each -> each.length() * each.dataType().width())
          .sum();
    } finally {
      network.forgetInputs();
    }
  }

  /** The batch is copied, because the user's network keeps the labels that it has last seen. */
  @Override
  public void tryLoss(RowFormat format, Batch batch) {
    network.score(new Nd4jBatch(batch, layouts, /* outlivesBatch= */ true));
  }

  @Override
  public void tryTraining(RowFormat format, Batch zeros) {
    if (network.backpropType() == BackpropType.TruncatedBPTT) {
      format.requireSequencesForTruncation();
    }
  }

  @Override
  public void releaseThread() {
    Nd4jThreads.releaseWorkspaces();
  }
}
