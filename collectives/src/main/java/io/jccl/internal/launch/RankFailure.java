package io.jccl.internal.launch;

import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import java.io.Serializable;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.jspecify.annotations.Nullable;

/**
 * What one rank threw, and how well that explains the failure of its job. When a rank fails, the
 * calls of all other ranks throw too. Those errors are <em>secondary</em>, and a cluster reports
 * the first error that is not.
 *
 * @param sender the rank that threw
 * @param culprit the rank at fault, or negative if that is not known
 * @param mayBeSecondary whether the error may only be the result of another rank's
 */
public record RankFailure(
    int sender, Reason reason, int culprit, String message, boolean mayBeSecondary, Throwable error)
    implements Serializable {

  /**
   * Classifies an error.
   *
   * @param heading says which rank failed and where, such as {@code rank 2 of 4 failed}
   * @param isJoining whether the rank threw while it was joining a communicator
   */
  public static RankFailure of(int rank, String heading, Throwable error, boolean isJoining) {
    JcclException ours = ExceptionUtils.throwableOfType(error, JcclException.class);
    if (ours == null) {
      return new RankFailure(rank, Reason.ABORTED, rank, heading + ": " + error, false, error);
    }
    int culprit = ours.rank().orElse(-1);
    boolean mayBeSecondary =
        switch (ours.reason()) {
          case ABORTED, CANCELLED -> ours.getCause() == null || culprit != rank;
          // A rank that throws while it joins cannot abort yet, so its peers see it as lost.
          case LOST -> isJoining;
          case MISMATCH, TIMEOUT -> false;
          case OTHER -> true;
        };
    String message = ours.getMessage() + "\nWith this, " + heading + ".";
    return new RankFailure(rank, ours.reason(), culprit, message, mayBeSecondary, error);
  }

  /**
   * Returns the better explanation of two. That is the earlier one, unless only the later one is
   * surely not secondary, or the same rank has sent the later one to add to its message.
   */
  public static RankFailure firstCause(@Nullable RankFailure earlier, RankFailure later) {
    return earlier == null
            || earlier.sender == later.sender
            || (earlier.mayBeSecondary && !later.mayBeSecondary)
        ? later
        : earlier;
  }

  /** Returns a copy with a reason that the cluster knows better, and more lines of message. */
  public RankFailure with(Reason newReason, String moreLines) {
    return new RankFailure(sender, newReason, culprit, message + moreLines, mayBeSecondary, error);
  }

  /** Returns a copy with another error, for one that cannot be sent between processes. */
  public RankFailure withError(Throwable other) {
    return new RankFailure(sender, reason, culprit, message, mayBeSecondary, other);
  }

  /** Returns what {@link Cluster#run} throws if this is the first cause. */
  public JcclException toException() {
    return new JcclException(reason, culprit, message, error);
  }
}
