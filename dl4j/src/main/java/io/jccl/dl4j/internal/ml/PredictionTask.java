package io.jccl.dl4j.internal.ml;

import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.WeightedLoss;
import io.jccl.ml.internal.rows.ModelProbe.LossKind;
import io.jccl.ml.internal.transform.OutputMeaning;
import org.nd4j.linalg.activations.IActivation;
import org.nd4j.linalg.activations.impl.ActivationSigmoid;
import org.nd4j.linalg.activations.impl.ActivationSoftmax;
import org.nd4j.linalg.lossfunctions.ILossFunction;
import org.nd4j.linalg.lossfunctions.impl.LossMCXENT;
import org.nd4j.linalg.lossfunctions.impl.LossMixtureDensity;

/**
 * Whether an estimator classifies or regresses. Together with a network's last activation and its
 * loss, this decides what the network's outputs mean.
 */
public enum PredictionTask {
  CLASSIFICATION,
  REGRESSION;

  /**
   * Returns the meaning of the outputs of a network that has so many.
   *
   * @throws IllegalArgumentException if they can mean nothing that this task predicts
   */
  public OutputMeaning meaningOf(Network network, int outputs) {
    IActivation activation = LastActivation.of(network).function();
    ILossFunction loss = WeightedLoss.plainLossOf(network);
    if (activation instanceof ActivationSoftmax && outputs == 1) {
      throw new IllegalArgumentException(
          "The network ends in a softmax of one output, which is always 1. Use %s."
              .formatted(
                  this == CLASSIFICATION ? "a sigmoid, or an output per class" : "the identity"));
    }
    if (this == REGRESSION) {
      if (loss instanceof LossMixtureDensity mixture && mixture.getLabelWidth() == 1) {
        return OutputMeaning.MIXTURE;
      }
      if (outputs > 1) {
        throw new IllegalArgumentException(
            "A regressor needs one output, but the network has %d. For several targets, use Dl4jTrainer."
                .formatted(outputs));
      }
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
    if (new NetworkProbe(network).lossKind() == LossKind.HINGE) {
      return OutputMeaning.SIGNS;
    }
    boolean isBuiltIn =
        loss != null && loss.getClass().getPackageName().equals(LossMCXENT.class.getPackageName());
    return isBuiltIn ? OutputMeaning.ZERO_TO_ONE : OutputMeaning.CUSTOM;
  }
}
