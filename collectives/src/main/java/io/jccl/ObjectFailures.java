package io.jccl;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Optional;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.jspecify.annotations.Nullable;

/** Holds one rank's failure to write or read an object, until all ranks agree on one to throw. */
final class ObjectFailures {
  private static final int MAX_CHARS = 2000;
  private static final long NONE = Long.MAX_VALUE;

  /**
   * Of several failures, the one whose kind is declared first is reported. Failures to write come
   * first, since they also make the readers fail.
   */
  private enum Kind {
    WRITE,
    WRITE_OVERFLOW,
    READ,
    READ_OVERFLOW
  }

  /** The failure that all ranks throw. Its {@code cause} is null except on the rank that failed. */
  record Failure(boolean isStackOverflow, String message, @Nullable Throwable cause) {
    IllegalArgumentException refusal() {
      return new IllegalArgumentException(message, cause);
    }
  }

  private record Noted(Kind kind, String message, Throwable cause) {}

  private final Communicator comm;
  private @Nullable Noted noted;

  ObjectFailures(Communicator comm) {
    this.comm = comm;
  }

  void noteWrite(@Nullable Object value, Throwable cause) {
    String type = value == null ? "null" : value.getClass().getTypeName();
    note(isOverflow(cause) ? Kind.WRITE_OVERFLOW : Kind.WRITE, "serialize its " + type, cause);
  }

  void noteRead(int sender, Throwable cause) {
    note(
        isOverflow(cause) ? Kind.READ_OVERFLOW : Kind.READ,
        "deserialize the object of rank " + sender,
        cause);
  }

  private void note(Kind kind, String action, Throwable cause) {
    if (noted == null || kind.compareTo(noted.kind()) < 0) {
      String message = "rank %d cannot %s: %s".formatted(comm.rank(), action, describe(cause));
      noted = new Noted(kind, StringUtils.abbreviate(message, MAX_CHARS), cause);
    }
  }

  private static boolean isOverflow(Throwable cause) {
    return ExceptionUtils.getRootCause(cause) instanceof StackOverflowError;
  }

  private static String describe(Throwable cause) {
    if (isOverflow(cause)) {
      return "its references nest too deeply for the stack; hold a long chain in a list instead";
    }
    String text = cause.toString();
    String root = String.valueOf(ExceptionUtils.getRootCause(cause));
    return text.contains(root) ? text : text + ", caused by " + root;
  }

  /** Gives all ranks the same failure, or none, and forgets what was noted. It is a collective. */
  Optional<Failure> agree() {
    Noted mine = noted;
    noted = null;
    byte[] text = mine == null ? new byte[0] : mine.message().getBytes(UTF_8);
    // The kind, the rank and the message's length share one word, so the minimum gives all three.
    long[] first = {
      mine == null
          ? NONE
          : (long) mine.kind().ordinal() << 48 | (long) comm.rank() << 16 | text.length
    };
    comm.allReduce(first, ReduceOp.MIN);
    if (first[0] == NONE) {
      return Optional.empty();
    }
    Kind kind = Kind.values()[(int) (first[0] >> 48)];
    int rank = (int) (first[0] >> 16);
    byte[] message = rank == comm.rank() ? text : new byte[(int) (first[0] & 0xFFFF)];
    comm.broadcast(Buffer.of(message), rank);
    return Optional.of(
        new Failure(
            kind == Kind.WRITE_OVERFLOW || kind == Kind.READ_OVERFLOW,
            new String(message, UTF_8),
            mine != null && rank == comm.rank() ? mine.cause() : null));
  }
}
