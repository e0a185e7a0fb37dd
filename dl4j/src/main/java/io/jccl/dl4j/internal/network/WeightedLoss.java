package io.jccl.dl4j.internal.network;

import java.util.ArrayList;
import java.util.List;
import java.util.function.DoubleSupplier;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.conf.layers.BaseOutputLayer;
import org.deeplearning4j.nn.conf.layers.LossLayer;
import org.deeplearning4j.nn.conf.layers.RnnLossLayer;
import org.jspecify.annotations.Nullable;
import org.nd4j.common.primitives.Pair;
import org.nd4j.linalg.activations.IActivation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.lossfunctions.ILossFunction;

/**
 * A loss with a weight on each row. DL4J's label mask cannot carry the weights, because output
 * layers also multiply their pre-activations by the mask.
 *
 * @param weights a column of the rows' weights
 */
public record WeightedLoss(ILossFunction plain, INDArray weights) implements ILossFunction {

  /** Returns an output's loss, or null if its layer computes the loss by itself. */
  public static @Nullable ILossFunction plainLossOf(Network network, int output) {
    Object layer = configurationOf(network, output);
    if (layer instanceof LossLayer lossLayer) {
      return lossLayer.getLossFn();
    }
    if (layer instanceof RnnLossLayer recurrent) {
      return recurrent.getLossFn();
    }
    return layer instanceof BaseOutputLayer outputLayer ? outputLayer.getLossFn() : null;
  }

  /**
   * Runs the action with the rows weighted. The plain losses are put back at once, since a listener
   * may save the network.
   *
   * @param weights a column for each output, or none if all rows count alike
   */
  static double during(Network network, List<INDArray> weights, DoubleSupplier action) {
    List<ILossFunction> plain = new ArrayList<>();
    try {
      for (int i = 0; i < weights.size(); i++) {
        ILossFunction loss = plainLossOf(network, i);
        if (loss == null) {
          throw new IllegalArgumentException("its output layer has no loss function to weigh");
        }
        plain.add(loss);
        setLoss(network, i, new WeightedLoss(loss, weights.get(i)));
      }
      return action.getAsDouble();
    } finally {
      for (int i = 0; i < plain.size(); i++) {
        setLoss(network, i, plain.get(i));
      }
    }
  }

  private static @Nullable Object configurationOf(Network network, int output) {
    Layer layer = network.outputLayer(output);
    return layer == null ? null : layer.conf().getLayer();
  }

  private static void setLoss(Network network, int output, ILossFunction loss) {
    Object layer = configurationOf(network, output);
    if (layer instanceof LossLayer lossLayer) {
      lossLayer.setLossFn(loss);
    } else if (layer instanceof RnnLossLayer recurrent) {
      recurrent.setLossFn(loss);
    } else if (layer instanceof BaseOutputLayer outputLayer) {
      outputLayer.setLossFn(loss);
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
