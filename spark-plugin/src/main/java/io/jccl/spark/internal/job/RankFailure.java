package io.jccl.spark.internal.job;

import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.spark.internal.executor.TaskRank;
import io.jccl.spark.internal.wire.Letters;
import java.io.Serializable;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.shuffle.FetchFailedException;
import org.apache.spark.util.ShutdownHookManager;

/**
 * What a rank threw, on its way to the driver.
 *
 * @param sender the rank that threw
 * @param culprit the rank at fault, or negative if that is not known
 * @param mayBeEcho whether this may only be the news of another rank's error
 * @param original the serialized error, or none if it cannot be serialized
 * @param standIn has the error's text and stack, for when the driver cannot rebuild the original
 */
record RankFailure(
    int sender,
    Reason reason,
    int culprit,
    String message,
    boolean mayBeEcho,
    byte[] original,
    Throwable standIn)
    implements Serializable {

  /** {@code lastCalls} goes under an error of the rank's own; JCCL's errors have theirs. */
  static RankFailure of(TaskRank rank, Throwable error, String lastCalls) {
    var standIn = new RuntimeException(error.toString());
    standIn.setStackTrace(error.getStackTrace());
    JcclException ours = ExceptionUtils.throwableOfType(error, JcclException.class);
    Reason reason = ours == null ? Reason.ABORTED : ours.reason();
    int culprit = ours == null ? rank.rank() : ours.rank().orElse(-1);
    String message =
        ours == null
            ? rank.describeFailure() + ": " + error + lastCalls
            : ours.getMessage() + "\nWith this, " + rank.describeFailure() + ".";
    // A shuffle file that cannot be fetched went with its executor.
    boolean isLoss =
        ShutdownHookManager.inShutdown()
            || ExceptionUtils.indexOfType(error, FetchFailedException.class) >= 0;
    return new RankFailure(
        rank.rank(),
        isLoss ? Reason.LOST : reason,
        culprit,
        message,
        rank.mayBeEcho(error),
        sealed(error),
        standIn);
  }

  private static byte[] sealed(Throwable error) {
    try {
      return Letters.seal(error);
    } catch (Exception | StackOverflowError notSerializable) {
      return new byte[0];
    }
  }

  /**
   * The better explanation: the earlier one, unless it is an echo or its sender has added to it.
   */
  RankFailure orLater(RankFailure later) {
    return later.sender == sender || (mayBeEcho && !later.mayBeEcho) ? later : this;
  }

  /** Whether Spark may know of a lost executor that explains this. */
  boolean mayFollowLoss() {
    return mayBeEcho || reason == Reason.LOST;
  }

  JcclException toException() {
    try {
      return new JcclException(reason, culprit, message, (Throwable) Letters.open(original));
    } catch (Exception | LinkageError unreadable) {
      return new JcclException(reason, culprit, message, standIn);
    }
  }
}
