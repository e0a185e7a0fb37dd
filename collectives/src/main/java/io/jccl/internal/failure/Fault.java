package io.jccl.internal.failure;

import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import org.jspecify.annotations.Nullable;

/**
 * Why a communicator has failed, as it travels to all ranks.
 *
 * @param rank the rank at fault, or {@link #UNKNOWN}
 * @param call the number of the call that the ranks disagree on, or {@link #UNKNOWN}
 * @param text the cause, which must name each rank that it speaks of, since all ranks will show it
 */
public record Fault(Reason reason, int rank, long call, String text) {
  public static final int UNKNOWN = -1;

  public static Fault of(Reason reason, int rank, String text) {
    return new Fault(reason, rank, UNKNOWN, text);
  }

  public static Fault of(Reason reason, String text) {
    return of(reason, UNKNOWN, text);
  }

  /** The fault that an exception reports. */
  public static Fault of(JcclException thrown) {
    return of(thrown.reason(), thrown.rank().orElse(UNKNOWN), "" + thrown.getMessage());
  }

  /** A rank cannot go on, because of this exception or text. */
  public static Fault aborted(int rank, @Nullable Object cause) {
    return of(Reason.ABORTED, rank, "rank %s failed: %s".formatted(rank, cause));
  }

  /** A peer has closed in good order, although this rank's call still needs it. */
  public static Fault peerClosed(int peer, int rank, String call) {
    String text = "rank %s closed its communicator while rank %s needed it in %s";
    return of(Reason.ABORTED, peer, text.formatted(peer, rank, call));
  }

  public static Fault mismatch(long call, String text) {
    return new Fault(Reason.MISMATCH, UNKNOWN, call, text);
  }

  /** Makes an exception whose message is only the fault's text. */
  public JcclException toException() {
    return toException("", null);
  }

  /**
   * Makes the exception. {@code details} are further lines, each of which begins with a line break.
   */
  public JcclException toException(String details, @Nullable Throwable cause) {
    return new JcclException(reason, rank, text + details, cause);
  }
}
