package io.jccl.dl4j.internal.ml;

import io.jccl.dl4j.internal.data.Labels;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.WeightedLoss;
import org.nd4j.linalg.activations.IActivation;
import org.nd4j.linalg.activations.impl.ActivationSigmoid;
import org.nd4j.linalg.activations.impl.ActivationSoftmax;
import org.nd4j.linalg.lossfunctions.ILossFunction;
import org.nd4j.linalg.lossfunctions.impl.LossMCXENT;
import org.nd4j.linalg.lossfunctions.impl.LossMixtureDensity;

/** What an estimator predicts, and so what it makes of the way in which a network ends. */
public enum Head {
  CLASSES,
  NUMBER;

  /**
   * Returns the meaning of the outputs of a network that has so many.
   *
   * @throws IllegalArgumentException if they can mean nothing that this head predicts
   */
  public Link linkOf(Network network, int outputs) {
    IActivation activation = LastActivation.of(network).function();
    ILossFunction loss = WeightedLoss.plainLossOf(network);
    if (activation instanceof ActivationSoftmax && outputs == 1) {
      throw new IllegalArgumentException(
          "The network ends in a softmax of one output, which is always 1. Use %s."
              .formatted(this == CLASSES ? "a sigmoid, or an output per class" : "the identity"));
    }
    if (this == NUMBER) {
      if (loss instanceof LossMixtureDensity mixture && mixture.getLabelWidth() == 1) {
        return Link.MIXTURE;
      }
      if (outputs > 1) {
        throw new IllegalArgumentException(
            "A regressor needs one output, but the network has %d. For several targets, use Dl4jTrainer."
                .formatted(outputs));
      }
      return Link.VALUE;
    }
    if (loss instanceof LossMixtureDensity) {
      throw new IllegalArgumentException(
          "A mixture density predicts a number, and no class. Use Dl4jRegressor.");
    }
    if (activation instanceof ActivationSoftmax) {
      return Link.SOFTMAX;
    }
    if (activation instanceof ActivationSigmoid) {
      return Link.SIGMOID;
    }
    if (Labels.takesSigns(loss)) {
      return Link.SIGNS;
    }
    boolean isNd4js =
        loss != null && loss.getClass().getPackageName().equals(LossMCXENT.class.getPackageName());
    return isNd4js ? Link.ZERO_TO_ONE : Link.CUSTOM;
  }
}
