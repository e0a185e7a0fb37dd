package io.jccl.internal.schedule;

import java.util.List;

/**
 * The only kind of instruction in a schedule. For one block, it <em>folds</em> the sources, which
 * is to reduce them from left to right, and puts the result in the target. With one source that is
 * a copy, a receive (from a wire) or a send (to a wire). An op that sends has one source, which is
 * not a wire.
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
