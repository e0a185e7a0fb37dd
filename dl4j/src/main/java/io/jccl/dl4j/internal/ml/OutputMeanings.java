package io.jccl.dl4j.internal.ml;

import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.WeightedLoss;
import io.jccl.ml.internal.rows.ModelProbe.LossKind;
import io.jccl.ml.internal.transform.Head;
import io.jccl.ml.internal.transform.OutputMeaning;
import java.util.List;
import java.util.stream.IntStream;
import org.nd4j.linalg.activations.IActivation;
import org.nd4j.linalg.activations.impl.ActivationSigmoid;
import org.nd4j.linalg.activations.impl.ActivationSoftmax;
import org.nd4j.linalg.lossfunctions.ILossFunction;
import org.nd4j.linalg.lossfunctions.impl.LossMCXENT;
import org.nd4j.linalg.lossfunctions.impl.LossMixtureDensity;

/** Finds out what a network's outputs mean, from their last activations and their losses. */
public final class OutputMeanings {
  private OutputMeanings() {}

  /**
   * Returns the meaning of the output of each head.
   *
   * @throws IllegalArgumentException if one can mean nothing that its head predicts
   */
  public static List<OutputMeaning> of(Network network, List<Head> heads) {
    return IntStream.range(0, heads.size()).mapToObj(i -> of(network, i, heads.get(i))).toList();
  }

  private static OutputMeaning of(Network network, int output, Head head) {
    IActivation activation = LastActivation.of(network, output).function();
    ILossFunction loss = WeightedLoss.plainLossOf(network, output);
    if (activation instanceof ActivationSoftmax && head.outputs() == 1) {
      throw new IllegalArgumentException(
          "The network ends in a softmax of one output, which is always 1. Use %s."
              .formatted(head.classifies() ? "a sigmoid, or an output per class" : "the identity"));
    }
    if (!head.classifies()) {
      if (loss instanceof LossMixtureDensity mixture && mixture.getLabelWidth() == 1) {
        return OutputMeaning.MIXTURE;
      }
      head.requireOutputForEachTarget();
      return OutputMeaning.VALUE;
    }
    if (loss instanceof LossMixtureDensity) {
      throw new IllegalArgumentException(
          "A mixture density predicts a number, and no class. Use Dl4jRegressor.");
    }
    if (activation instanceof ActivationSoftmax) {
      return OutputMeaning.SOFTMAX;
    }
    if (activation instanceof ActivationSigmoid) {
      return OutputMeaning.SIGMOID;
    }
    if (NetworkProbe.kindOf(loss) == LossKind.HINGE) {
      return OutputMeaning.SIGNS;
    }
    boolean isBuiltIn =
        loss != null && loss.getClass().getPackageName().equals(LossMCXENT.class.getPackageName());
    return isBuiltIn ? OutputMeaning.ZERO_TO_ONE : OutputMeaning.CUSTOM;
  }
}
