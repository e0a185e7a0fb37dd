package io.jccl;

import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * A communicator could not start, or has failed and can only be closed. A bad argument or setting
 * is an {@link IllegalArgumentException} instead.
 *
 * <p>The first line of the message is the first cause, wherever that happened. Further lines give
 * each rank's last calls.
 */
public class JcclException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** The kind of the first cause. Later versions may add kinds. */
  public enum Reason {
    /** A rank died, froze or was cut off. This is the only kind that a new attempt may cure. */
    LOST,
    /** A rank threw, aborted, or closed its communicator while it was needed. */
    ABORTED,
    /** The ranks made different calls. */
    MISMATCH,
    /** The ranks are alive, but one did not come to its call in time. */
    TIMEOUT,
    /** A rank was interrupted, or its job was cancelled. */
    CANCELLED,
    /** Any other cause, such as ranks whose settings differ or a link that cannot open. */
    OTHER
  }

  private final Reason reason;
  private final int rank;

  /** Makes an exception of {@link Reason#OTHER} that blames no rank. */
  public JcclException(String message) {
    this(message, null);
  }

  /** Makes an exception of {@link Reason#OTHER} that has a cause, and blames no rank. */
  public JcclException(String message, @Nullable Throwable cause) {
    this(Reason.OTHER, -1, message, cause);
  }

  /**
   * Makes an exception in which {@code rank} is the rank at fault, or negative if that is not
   * known.
   */
  public JcclException(Reason reason, int rank, String message, @Nullable Throwable cause) {
    super(message, cause);
    this.reason = reason;
    this.rank = rank;
  }

  /** The kind of the first cause. */
  public Reason reason() {
    return reason;
  }

  /**
   * The rank at fault, if the cause points to one. For a broken link, it is one of the two ends.
   */
  public OptionalInt rank() {
    return rank < 0 ? OptionalInt.empty() : OptionalInt.of(rank);
  }
}
