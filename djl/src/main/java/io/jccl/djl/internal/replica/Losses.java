package io.jccl.djl.internal.replica;

import io.jccl.training.internal.rows.LabelFormat;
import java.io.Serializable;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.commons.lang3.StringUtils;

/**
 * The loss of each of a network's outputs. They add up to the network's loss.
 *
 * @param given one for all outputs, or one for each
 * @param classLabels the labels that hold classes. Their loss is a cross-entropy, whatever is given
 */
public record Losses(List<LossFunction> given, List<String> classLabels) implements Serializable {
  public static Losses of(LossFunction... given) {
    return new Losses(List.of(given), List.of());
  }

  /** Returns the loss of an output that has this label, and so many values. */
  public LossFunction of(int output, String label, int width) {
    if (classLabels.contains(label)) {
      return width == 1
          ? LossFunction.BINARY_CROSS_ENTROPY_WITH_LOGITS
          : LossFunction.CROSS_ENTROPY;
    }
    return given.get(Math.min(output, given.size() - 1));
  }

  /**
   * Returns the loss of each label, and throws IllegalArgumentException unless one loss is given
   * for all of them, or one for each.
   */
  public List<LossFunction> forLabels(List<LabelFormat> labels) {
    if (given.size() != 1 && given.size() != labels.size()) {
      throw new IllegalArgumentException(
          "there are %d losses for %d outputs".formatted(given.size(), labels.size()));
    }
    return IntStream.range(0, labels.size())
        .mapToObj(i -> of(i, labels.get(i).tensor().name(), labels.get(i).outputs()))
        .toList();
  }

  @Override
  public String toString() {
    return classLabels.isEmpty() ? StringUtils.join(given, " + ") : "cross-entropy";
  }
}
