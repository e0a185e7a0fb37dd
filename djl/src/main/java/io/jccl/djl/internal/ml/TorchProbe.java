package io.jccl.djl.internal.ml;

import ai.djl.engine.EngineException;
import ai.djl.ndarray.types.DataType;
import io.jccl.ElementType;
import io.jccl.djl.internal.network.BatchPass;
import io.jccl.djl.internal.network.BlockInput;
import io.jccl.djl.internal.network.BlockParts;
import io.jccl.djl.internal.network.Libtorch;
import io.jccl.djl.internal.network.NamedTensor;
import io.jccl.djl.internal.network.OpenNetwork;
import io.jccl.djl.internal.network.TensorScope;
import io.jccl.djl.internal.replica.LossFunction;
import io.jccl.djl.internal.replica.Losses;
import io.jccl.internal.settings.Settings;
import io.jccl.ml.internal.rows.IdRange;
import io.jccl.ml.internal.rows.ModelProbe;
import io.jccl.ml.internal.rows.ModelProbe.InputData;
import io.jccl.ml.internal.rows.ModelProbe.InputOption;
import io.jccl.ml.internal.rows.ModelProbe.LossKind;
import io.jccl.training.internal.rows.Batch;
import io.jccl.training.internal.rows.BatchTensor;
import io.jccl.training.internal.rows.LabelFormat;
import io.jccl.training.internal.rows.LabelKind;
import io.jccl.training.internal.rows.OutputTensor;
import io.jccl.training.internal.rows.RowFormat;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;

/**
 * Tries rows on a PyTorch network, and scores them.
 *
 * @param truncates whether the network is to train by truncated backpropagation
 */
public record TorchProbe(OpenNetwork network, Losses losses, boolean truncates)
    implements ModelProbe {
  /**
   * DJL does not tell the sizes of the layers' outputs, so a row is taken to need this multiple of
   * its own size. A first convolution of 64 channels on an image of one channel comes close.
   */
  private static final int OUTPUTS_PER_INPUT = 100;

  private static final Pattern TYPE_ERROR =
      Pattern.compile("(?i)scalar type|dtype|for 'Long'|input type");

  /** Returns a probe that only scores, and so never uses its loss. */
  public static TorchProbe forScoring(OpenNetwork network) {
    return new TorchProbe(network, Losses.of(LossFunction.MSE_LOSS), false);
  }

  @Override
  public ElementType type() {
    return network.type() == DataType.FLOAT64 ? ElementType.FLOAT64 : ElementType.FLOAT32;
  }

  @Override
  public List<String> inputNames(int columns) {
    return network.signature().inputs(columns);
  }

  @Override
  public String outputName(int output) {
    return network.outputName(output);
  }

  @Override
  public LossKind lossKind(int output, String label, int width) {
    return switch (losses.of(output, label, width)) {
      case CROSS_ENTROPY -> LossKind.CROSS_ENTROPY;
      case BINARY_CROSS_ENTROPY_WITH_LOGITS -> LossKind.BINARY_CROSS_ENTROPY;
      case MSE_LOSS, L1_LOSS, HUBER_LOSS -> LossKind.OTHER;
    };
  }

  /** Suggests the column's own kind of number first, so that whole numbers stay exact. */
  @Override
  public List<InputOption> optionsFor(String input, InputData data) {
    BlockInput declared = network.stored().format().declared(input);
    DataType declaredType = declared == null ? null : declared.type();
    List<ElementType> types =
        data.integers() ? List.of(ElementType.INT64, type()) : List.of(type(), ElementType.INT64);
    List<InputOption> options =
        types.stream()
            .filter(
                type -> declaredType == null || declaredType.isFloating() == type.isFloatingPoint())
            .flatMap(type -> optionsIn(type, data, declared).stream())
            .filter(option -> declared == null || isLike(option, declared.shape()))
            .toList();
    if (declared != null && options.isEmpty()) {
      throw new IllegalArgumentException(
          "The Block's %s has rows of the shape %s, but its columns hold %s"
              .formatted(Settings.quote(input), declared, Arrays.toString(data.shape())));
    }
    return options;
  }

  /**
   * Returns whether an option fits the shape that the user has declared, so that no other is tried.
   * A Block calls libtorch without the checks that Python's layers make, and an LSTM then writes
   * past its arrays if it is given another number of dimensions or of features.
   */
  private static boolean isLike(InputOption option, int[] declared) {
    int[] shape = option.isSequence() ? ArrayUtils.insert(0, option.shape(), 1) : option.shape();
    return shape.length == declared.length && (shape.length != 2 || shape[1] == declared[1]);
  }

  private static List<InputOption> optionsIn(
      ElementType type, InputData data, @Nullable BlockInput declared) {
    Function<int[], InputOption> fixed = shape -> new InputOption(shape, type, false, false);
    Function<int[], InputOption> sequence = step -> new InputOption(step, type, true, false);
    int[] shape = data.shape();
    if (data.source() == InputData.Source.GIVEN) {
      return List.of(fixed.apply(shape));
    }
    List<InputOption> options = new ArrayList<>();
    if (declared != null
        && (declared.shape().length != shape.length || !data.mayBeSequence())
        && IntStream.of(declared.shape()).reduce(1, Math::multiplyExact) == data.size()) {
      options.add(fixed.apply(declared.shape()));
    }
    if (data.mayBeSequence()) {
      options.add(sequence.apply(data.stepShape()));
      options.add(
          shape.length == 1
              ? sequence.apply(new int[] {1})
              : fixed.apply(new int[] {1, shape[0], shape[1]}));
    } else if (shape.length > 1 || (shape.length == 0 && type == ElementType.INT64)) {
      // PyTorch's layers take a single id without a dimension of its own, and a number with one.
      options.add(fixed.apply(shape));
    }
    options.add(fixed.apply(new int[] {data.size()}));
    if (shape.length == 0 && type != ElementType.INT64) {
      options.add(fixed.apply(shape));
    }
    return options;
  }

  @Override
  public boolean isAboutType(RuntimeException failure) {
    return TYPE_ERROR.matcher(String.valueOf(failure.getMessage())).find();
  }

  @Override
  public boolean drawsRandomNumbers() {
    return network.isRandomInEvaluation();
  }

  @Override
  public Optional<String> obstacleToAnyLength() {
    return BlockParts.hasBatchNorm(network.block()) && !network.signature().takesPadding()
        ? Optional.of("its BatchNorm needs all rows at once, so it must take their lengths or mask")
        : Optional.empty();
  }

  @Override
  public @Nullable IdRange[] idRanges(Batch zeros, int input) {
    BatchTensor row = zeros.inputs().get(input);
    if (row.format().type() != ElementType.INT64) {
      return new IdRange[0];
    }
    long mostRows =
        network.tensors().stream()
            .map(NamedTensor::array)
            .mapToLong(array -> array.isScalar() ? 0 : array.size(0))
            .max()
            .orElse(0);
    return new IdSearch(row, () -> runsOn(zeros), Math.max(1024, 2 * mostRows)).ranges();
  }

  private boolean runsOn(Batch batch) {
    try {
      outputs(batch);
      return true;
    } catch (IllegalArgumentException refused) {
      return false;
    }
  }

  @Override
  public List<OutputTensor> outputs(Batch batch) {
    try (var scope = new TensorScope()) {
      var pass = new BatchPass(network, batch, scope.manager());
      return Libtorch.withGradients(false, () -> pass.outputs(false, 0)).stream()
          .map(Libtorch::toHeap)
          .toList();
    } catch (EngineException e) {
      throw new IllegalArgumentException(Libtorch.causeOf(e), e);
    }
  }

  @Override
  public long bytesPerRow(Batch row) {
    return OUTPUTS_PER_INPUT
        * row.inputs().stream().mapToLong(input -> input.bytes().remaining()).sum();
  }

  @Override
  public void tryLoss(RowFormat format, Batch batch) {
    List<LossFunction> all = losses.forLabels(format.labels());
    for (int i = 0; i < all.size(); i++) {
      LabelFormat label = format.labels().get(i);
      if (label.kind() == LabelKind.OTHER) {
        throw new IllegalArgumentException(
            all.get(i)
                + (label.tensor().width() == label.outputs()
                    ? " takes no nested array"
                    : " takes a label for each output"));
      }
      if (all.get(i) == LossFunction.CROSS_ENTROPY && label.outputs() == 1) {
        throw new IllegalArgumentException(
            "the cross_entropy of one output is always 0; choose the loss %s for two classes, or %s for a number"
                .formatted(LossFunction.BINARY_CROSS_ENTROPY_WITH_LOGITS, LossFunction.MSE_LOSS));
      }
    }
  }

  @Override
  public void tryTraining(RowFormat format, Batch zeros) {
    if (truncates) {
      format.requireSequencesForTruncation();
      if (network.signature().stateTensors() == 0) {
        throw new IllegalArgumentException(
            "Truncated BPTT needs a network that takes its recurrent state in a last, optional"
                + " argument named state, and returns the new state after its outputs");
      }
    }
    network.tryTraining(zeros);
  }

  @Override
  public void releaseThread() {
    network.close();
  }
}
