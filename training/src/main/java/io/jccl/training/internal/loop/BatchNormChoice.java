package io.jccl.training.internal.loop;

import io.jccl.training.internal.model.TrainableModel.BatchNormScope;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/**
 * The rows from which a fit's BatchNorm layers take their statistics.
 *
 * @param asked whether the user wants those of all ranks, or null if the user has not said
 */
public record BatchNormChoice(BatchNormScope scope, @Nullable Boolean asked)
    implements Serializable {
  /**
   * The statistics of fewer rows are so noisy that a network trains much worse than on one rank.
   */
  private static final int MIN_ROWS = 8;

  /**
   * Returns the value of syncBatchNorm that a checkpoint and the report give, or null if the model
   * has no BatchNorm.
   */
  @Nullable Boolean syncs() {
    return scope == BatchNormScope.NONE
        ? null
        : Boolean.valueOf(scope == BatchNormScope.ALL_RANKS && !Boolean.FALSE.equals(asked));
  }

  /**
   * Returns whether the ranks are to sum their statistics.
   *
   * @throws IllegalArgumentException if the model cannot, and the user has asked for it or has left
   *     the choice open with a batch that is too small
   */
  boolean spansRanks(int ranks, int batchSize) {
    if (ranks > 1 && scope == BatchNormScope.OWN_ROWS) {
      String cause = "This framework's BatchNorm sees only one rank's batch";
      if (Boolean.TRUE.equals(asked)) {
        throw new IllegalArgumentException(
            cause
                + ", so syncBatchNorm cannot be on. Leave it unset, or use LayerNorm or GroupNorm.");
      }
      if (asked == null && batchSize < MIN_ROWS) {
        throw new IllegalArgumentException(
            ("%s, and a batchSize of %d is too small to normalise. Give each rank at least %d rows,"
                    + " use LayerNorm or GroupNorm, or turn syncBatchNorm off to train so all the same.")
                .formatted(cause, batchSize, MIN_ROWS));
      }
    }
    return ranks > 1 && Boolean.TRUE.equals(syncs());
  }
}
