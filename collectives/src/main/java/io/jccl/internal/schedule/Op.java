package io.jccl.internal.schedule;

import java.util.List;

/**
 * The one instruction of a schedule: for one block, fold the sources from left to right and put the
 * result in the target. With one source that is a copy, a receive (from a wire) or a send (to one).
 * An op that sends has one source, which is not a wire.
 *
 * @param scales whether the one source is divided by the rank count on its way, for an average
 */
public record Op(int step, int block, Place target, List<Place> sources, boolean scales) {

  public Op(int step, int block, Place target, List<Place> sources) {
    this(step, block, target, sources, false);
  }

  public boolean sends() {
    return target instanceof Place.Wire;
  }

  public boolean receives() {
    return sources.stream().anyMatch(Place.Wire.class::isInstance);
  }
}
