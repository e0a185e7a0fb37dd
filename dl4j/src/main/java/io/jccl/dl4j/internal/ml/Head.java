package io.jccl.dl4j.internal.ml;

import io.jccl.dl4j.internal.network.Network;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.conf.layers.FeedForwardLayer;
import org.nd4j.linalg.activations.IActivation;
import org.nd4j.linalg.activations.impl.ActivationIdentity;
import org.nd4j.linalg.activations.impl.ActivationSigmoid;
import org.nd4j.linalg.activations.impl.ActivationSoftmax;

/** What a network's last layer must be for its outputs to mean what Spark's columns do. */
public enum Head {
  CLASSES,
  NUMBER;

  /** Refuses what the configuration already shows to be unfit. A LossLayer states no width. */
  public void require(Network network) {
    require(network, (int) lastLayer(network).getNOut());
  }

  /** With 0 {@code outputs}, their number is not checked. */
  public void require(Network network, int outputs) {
    IActivation activation = lastLayer(network).getActivationFn();
    boolean softmax = activation instanceof ActivationSoftmax && outputs != 1;
    if (this == CLASSES && !softmax && !(isSigmoid(network) && outputs <= 1)) {
      throw new IllegalArgumentException(
          "A classifier needs a softmax output for each class, or one sigmoid output for two classes, but the network ends in %s with nOut %d"
              .formatted(activation, outputs));
    }
    if (this == NUMBER && (outputs > 1 || activation instanceof ActivationSoftmax)) {
      throw new IllegalArgumentException(
          "A regressor needs one output that is not a softmax, but the network ends in %s with nOut %d. For several targets, use Dl4jTrainer."
              .formatted(activation, outputs));
    }
  }

  public static boolean isSigmoid(Network network) {
    return lastLayer(network).getActivationFn() instanceof ActivationSigmoid;
  }

  /**
   * Has a classifier give its scores before the last activation. They are Spark's raw prediction,
   * and still rank the rows whose probability a float would round to 1.
   */
  Network forPrediction(Network network) {
    if (this == CLASSES) {
      lastLayer(network).setActivationFn(new ActivationIdentity());
    }
    return network;
  }

  private static FeedForwardLayer lastLayer(Network network) {
    Layer layer = network.outputLayer();
    if (layer != null && layer.conf().getLayer() instanceof FeedForwardLayer last) {
      return last;
    }
    throw new IllegalArgumentException("The network must end in an OutputLayer or a LossLayer");
  }
}
