package io.jccl.spark.internal.job;

import io.jccl.JcclException;
import io.jccl.spark.internal.executor.TaskRank;
import io.jccl.spark.internal.wire.Letters;
import java.io.Serializable;
import org.apache.spark.SparkEnv;

/**
 * What a rank threw, on its way to the driver.
 *
 * @param original the serialized error, or none if it cannot be serialized
 * @param standIn has the error's text and stack, for when the driver cannot rebuild the original
 */
record RankFailure(String message, boolean mayBeEcho, byte[] original, Throwable standIn)
    implements Serializable {

  static RankFailure of(TaskRank rank, Throwable error) {
    String message =
        "rank %d of %d failed on executor %s (%s): %s"
            .formatted(
                rank.rank(),
                rank.size(),
                rank.executorId(),
                SparkEnv.get().blockManager().blockManagerId().host(),
                error);
    var standIn = new RuntimeException(error.toString());
    standIn.setStackTrace(error.getStackTrace());
    return new RankFailure(message, TaskRank.mayBeEcho(error), sealed(error), standIn);
  }

  private static byte[] sealed(Throwable error) {
    try {
      return Letters.seal(error);
    } catch (Exception notSerializable) {
      return new byte[0];
    }
  }

  /** The better explanation of a job's failure: the earlier one, unless it is only an echo. */
  RankFailure orLater(RankFailure later) {
    return mayBeEcho && !later.mayBeEcho ? later : this;
  }

  JcclException toException() {
    try {
      return new JcclException(message, (Throwable) Letters.open(original));
    } catch (Exception | LinkageError unreadable) {
      return new JcclException(message, standIn);
    }
  }
}
