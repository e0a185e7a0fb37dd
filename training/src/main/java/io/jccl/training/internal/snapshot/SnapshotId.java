package io.jccl.training.internal.snapshot;

import java.io.Serializable;
import java.util.Comparator;

/**
 * Tells a fit's snapshots apart, and orders them by age.
 *
 * @param bestEpoch the best epoch so far under early stopping, or 0
 * @param isOfBestEpoch whether the state is the one with which the best epoch ended
 */
record SnapshotId(int attempt, long number, int bestEpoch, boolean isOfBestEpoch)
    implements Serializable {
  static final Comparator<SnapshotId> BY_AGE =
      Comparator.comparingInt(SnapshotId::attempt).thenComparingLong(SnapshotId::number);

  /** Returns whether this snapshot holds the best epoch's state of another one. */
  boolean isBestOf(SnapshotId other) {
    return isOfBestEpoch && bestEpoch == other.bestEpoch;
  }
}
