package io.jccl.internal.schedule;

import java.util.List;

/**
 * The one instruction of a schedule: for one block, fold the sources from left to right and put the
 * result in the target. With one source that is a copy, a receive (from a wire) or a send (to one).
 * An op that sends has one source, which is not a wire.
 *
 * @param divides whether the result is divided by the rank count; see {@link Averaging}
 */
public record Op(int step, int block, Operand target, List<Operand> sources, boolean divides) {

  public Op(int step, int block, Operand target, List<Operand> sources) {
    this(step, block, target, sources, false);
  }

  public boolean sends() {
    return target instanceof Operand.Wire;
  }

  public boolean receives() {
    return sources.stream().anyMatch(Operand.Wire.class::isInstance);
  }
}
