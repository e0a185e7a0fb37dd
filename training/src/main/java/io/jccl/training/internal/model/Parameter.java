package io.jccl.training.internal.model;

/**
 * One array of a layer's weights, such as its bias, and its place in the model's flat arrays.
 *
 * <p>The optimizer's state for a parameter consists of <i>planes</i>, each with one value for each
 * weight. Adam has two: the means and the variances.
 */
public interface Parameter {
  /** Returns the same object for all parameters of one layer. */
  Object layer();

  /** Returns the index at which the parameter begins in the weights, and in the gradient. */
  long start();

  long end();

  long statePlanes();

  /** Returns the index at which the first plane begins in the optimizer's whole state. */
  long stateStart();

  /** Returns the distance from one plane to the next in the optimizer's whole state. */
  long planeStride();
}
