package io.jccl.training.internal.model;

/** The part of one parameter that one rank updates, as a range of the model's flat arrays. */
public record ParameterRange(Parameter parameter, long start, long end) {
  public long length() {
    return end - start;
  }

  /** Returns the number of values that the optimizer keeps for this range. */
  public long stateLength() {
    return parameter.statePlanes() * length();
  }

  /**
   * Returns the index at which this range's part of a plane (see {@link Parameter}) begins in the
   * whole state.
   */
  public long stateStart(long plane) {
    return parameter.stateStart() + plane * parameter.planeStride() + start - parameter.start();
  }
}
