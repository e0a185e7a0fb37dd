package io.jccl.djl.internal.replica;

import ai.djl.ndarray.NDArray;
import ai.djl.nn.Activation;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** The losses of {@code torch.nn.functional} that the trainer has, with their default options. */
public enum LossFunction {
  CROSS_ENTROPY,
  BINARY_CROSS_ENTROPY_WITH_LOGITS,
  MSE_LOSS,
  L1_LOSS,
  HUBER_LOSS;

  private static final int[] OUTPUTS_AXIS = {1};

  /** Returns the loss that PyTorch calls so, and throws IllegalArgumentException for any other. */
  public static LossFunction named(String name) {
    return Stream.of(values())
        .filter(loss -> loss.toString().equalsIgnoreCase(name))
        .findFirst()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "There is no loss \"%s\"; choose one of %s"
                        .formatted(name, List.of(values()))));
  }

  /** Returns each row's loss. The labels are a matrix of the same shape as the outputs. */
  NDArray ofRows(NDArray outputs, NDArray labels) {
    return switch (this) {
      case CROSS_ENTROPY -> outputs.logSoftmax(1).mul(labels).sum(OUTPUTS_AXIS).neg();
      case BINARY_CROSS_ENTROPY_WITH_LOGITS ->
          Activation.softPlus(outputs).sub(outputs.mul(labels)).mean(OUTPUTS_AXIS);
      case MSE_LOSS -> outputs.sub(labels).square().mean(OUTPUTS_AXIS);
      case L1_LOSS -> outputs.sub(labels).abs().mean(OUTPUTS_AXIS);
      case HUBER_LOSS -> {
        NDArray error = outputs.sub(labels).abs();
        NDArray upToOne = error.clip(0, 1);
        yield upToOne.mul(error.sub(upToOne.div(2))).mean(OUTPUTS_AXIS);
      }
    };
  }

  /** Returns the outputs in the form that validation compares with the labels. */
  NDArray predictionsOf(NDArray outputs) {
    return this == BINARY_CROSS_ENTROPY_WITH_LOGITS ? Activation.sigmoid(outputs) : outputs;
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
