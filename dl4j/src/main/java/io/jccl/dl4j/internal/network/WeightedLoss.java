package io.jccl.dl4j.internal.network;

import java.util.function.DoubleSupplier;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.conf.layers.BaseOutputLayer;
import org.deeplearning4j.nn.conf.layers.LossLayer;
import org.jspecify.annotations.Nullable;
import org.nd4j.common.primitives.Pair;
import org.nd4j.linalg.activations.IActivation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.lossfunctions.ILossFunction;

/**
 * A loss with a weight on each row. DL4J's label mask cannot stand in for it: output layers also
 * multiply their pre-activations by the mask.
 *
 * @param weights a column of the rows' weights
 */
public record WeightedLoss(ILossFunction plain, INDArray weights) implements ILossFunction {

  /** Returns the network's loss, or null if it ends in a layer that computes its loss by itself. */
  public static @Nullable ILossFunction plainLossOf(Network network) {
    Object output = outputOf(network);
    if (output instanceof LossLayer withoutWeights) {
      return withoutWeights.getLossFn();
    }
    return output instanceof BaseOutputLayer withWeights ? withWeights.getLossFn() : null;
  }

  /**
   * Runs the action with the rows weighted, if there are weights. The plain loss is put back at
   * once, since a listener may save the network.
   */
  static double during(Network network, @Nullable INDArray weights, DoubleSupplier action) {
    if (weights == null) {
      return action.getAsDouble();
    }
    ILossFunction plain = plainLossOf(network);
    if (plain == null) {
      throw new IllegalArgumentException("its output layer has no loss function to weigh");
    }
    setLoss(network, new WeightedLoss(plain, weights));
    try {
      return action.getAsDouble();
    } finally {
      setLoss(network, plain);
    }
  }

  private static @Nullable Object outputOf(Network network) {
    Layer layer = network.outputLayer();
    return layer == null ? null : layer.conf().getLayer();
  }

  private static void setLoss(Network network, ILossFunction loss) {
    Object output = outputOf(network);
    if (output instanceof LossLayer withoutWeights) {
      withoutWeights.setLossFn(loss);
    } else if (output instanceof BaseOutputLayer withWeights) {
      withWeights.setLossFn(loss);
    }
  }

  private INDArray weigh(INDArray byRow) {
    return byRow.muliColumnVector(weights.castTo(byRow.dataType()));
  }

  @Override
  public double computeScore(
      INDArray labels, INDArray output, IActivation activation, INDArray mask, boolean average) {
    double sum = computeScoreArray(labels, output, activation, mask).sumNumber().doubleValue();
    return average ? sum / weights.length() : sum;
  }

  @Override
  public INDArray computeScoreArray(
      INDArray labels, INDArray output, IActivation activation, INDArray mask) {
    return weigh(
        plain.computeScoreArray(labels, output, activation, mask).reshape(weights.length(), 1));
  }

  @Override
  public INDArray computeGradient(
      INDArray labels, INDArray output, IActivation activation, INDArray mask) {
    return weigh(plain.computeGradient(labels, output, activation, mask));
  }

  @Override
  public Pair<Double, INDArray> computeGradientAndScore(
      INDArray labels, INDArray output, IActivation activation, INDArray mask, boolean average) {
    return new Pair<>(
        computeScore(labels, output, activation, mask, average),
        computeGradient(labels, output, activation, mask));
  }

  @Override
  public String name() {
    return plain.name();
  }
}
