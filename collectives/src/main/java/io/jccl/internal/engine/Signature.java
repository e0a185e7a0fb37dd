package io.jccl.internal.engine;

import io.jccl.ElementType;
import io.jccl.ReduceOp;
import io.jccl.internal.schedule.Operator;
import io.jccl.spi.Link;

/**
 * The header of every message: which call its sender is in. The receiver compares it with its own
 * before it reads a byte, so a mismatch is an error and never wrong data.
 *
 * <p>Word 0 holds, from the top, the call's number (28 bits), its kind (5), type (4), reduction (3)
 * and root (24). Word 1 is the count, or a checksum of the counts. Word 2 is the length of the
 * message in bytes.
 */
final class Signature {
  /** The number before the first of the calls that a communicator makes for itself. */
  static final long START_UP = (1 << 28) - 16;

  private static final int BARRIER = 31;
  private static final int MESSAGE = 30;
  private static final int NO_REDUCTION = 7;

  private Signature() {}

  static long[] blank() {
    return new long[Link.HEADER_WORDS];
  }

  static void fill(long[] header, long sequence, Call call) {
    long kind = call.isBarrier() ? BARRIER : call.operator().ordinal();
    ReduceOp reduction = call.reduction();
    header[0] =
        sequence << 36
            | kind << 31
            | (long) call.type().ordinal() << 27
            | (long) (reduction == null ? NO_REDUCTION : reduction.ordinal()) << 24
            | call.root();
    header[1] = call.counts().digest(call.operator());
  }

  static void fillMessage(long[] header, ElementType type, long count) {
    header[0] = (long) MESSAGE << 31 | (long) type.ordinal() << 27;
    header[1] = count;
    header[2] = count * type.bytes();
  }

  static long sequenceOf(long[] header) {
    return header[0] >>> 36;
  }

  /** Such as {@code 100 float32}. */
  static String elements(long[] header) {
    return header[1] + " " + typeOf(header);
  }

  static ElementType typeOf(long[] header) {
    return ElementType.values()[(int) (header[0] >>> 27) & 15];
  }

  static void setMessageBytes(long[] header, long bytes) {
    header[2] = bytes;
  }

  static boolean match(long[] a, long[] b) {
    return a[0] == b[0] && a[1] == b[1] && a[2] == b[2];
  }

  /** Such as {@code call 3, AllReduce(sum) of 100 float32}. */
  static String describe(long[] header) {
    String call =
        sequenceOf(header) > START_UP ? "start-up, " : "call " + sequenceOf(header) + ", ";
    int kind = (int) (header[0] >>> 31) & 31;
    if (kind == BARRIER) {
      return call + "barrier";
    }
    if (kind == MESSAGE) {
      return "a send of " + elements(header);
    }
    Operator operator = Operator.values()[kind];
    int reduction = (int) (header[0] >>> 24) & 7;
    return call
        + operator
        + (reduction == NO_REDUCTION ? "" : "(" + ReduceOp.values()[reduction] + ")")
        + " of "
        + amount(operator, header)
        + (operator.hasRoot() ? " with root " + (header[0] & 0xffffff) : "");
  }

  private static String amount(Operator operator, long[] header) {
    if (operator == operator.plain()) {
      return elements(header);
    }
    String checksum = " in counts with checksum " + Long.toHexString(header[1] >>> 32);
    return typeOf(header) + (operator == Operator.ALL_TO_ALL_V ? "" : checksum);
  }

  static String mismatch(int rank, long[] mine, int peer, long[] theirs) {
    if (mine[0] == theirs[0] && mine[1] == theirs[1]) {
      int width = typeOf(mine).bytes();
      return "in %s, rank %s expects %s elements from rank %s, which sends %s"
          .formatted(describe(mine), rank, mine[2] / width, peer, theirs[2] / width);
    }
    return "the ranks disagree: rank %s is in %s, but rank %s is in %s"
        .formatted(rank, describe(mine), peer, describe(theirs));
  }
}
