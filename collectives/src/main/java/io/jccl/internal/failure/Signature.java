package io.jccl.internal.failure;

import io.jccl.ElementType;
import io.jccl.ReduceOp;
import io.jccl.internal.schedule.Operator;
import io.jccl.spi.Link;
import org.jspecify.annotations.Nullable;

/**
 * Writes and reads the header of every message on a link, which says what call its sender is in.
 * The receiver compares it with its own before it reads a byte, so a mismatch is an error and never
 * wrong data.
 *
 * <p>Word 0 holds, from the top, the call's number (28 bits), its kind (5), type (4), reduction
 * (3), whether it is on device memory (1) and root (23). Word 1 holds a digest of all calls so far
 * (24), and the count or a checksum of the counts (40). A rank that only sends in a call checks no
 * header, so the digest lets a later call detect that mismatch. Word 2 is the length of the message
 * in bytes.
 */
public final class Signature {
  /**
   * The calls that a communicator makes for itself at start-up are numbered from just above this.
   */
  public static final long START_UP = (1 << 28) - 64;

  private static final int BARRIER = 31;
  private static final int MESSAGE = 30;
  private static final int SEND = 29;
  private static final int RECEIVE = 28;
  private static final int NO_REDUCTION = 7;
  private static final long ON_DEVICE = 1 << 23;
  private static final long COUNT_BITS = (1L << 40) - 1;

  private static final ElementType[] TYPES = ElementType.values();
  private static final ReduceOp[] REDUCTIONS = ReduceOp.values();

  private Signature() {}

  public static long[] blank() {
    return new long[Link.HEADER_WORDS];
  }

  /** Returns word 0 of a collective, less its number. A barrier has no operator. */
  public static long ofCollective(
      @Nullable Operator operator,
      ElementType type,
      @Nullable ReduceOp reduction,
      boolean onDevice,
      int root) {
    long kind = operator == null ? BARRIER : operator.ordinal();
    return kind << 31
        | (long) type.ordinal() << 27
        | (long) (reduction == null ? NO_REDUCTION : reduction.ordinal()) << 24
        | (onDevice ? ON_DEVICE : 0)
        | root;
  }

  /**
   * Writes words 0 and 1 of a collective's header, and returns the digest of all calls so far.
   *
   * @param word the result of {@link #ofCollective}
   * @param digest what this method returned for the previous call
   */
  public static long fill(long[] header, long sequence, long word, long count, long digest) {
    header[0] = sequence << 36 | word;
    long next = mix(mix(digest + header[0]) + count);
    header[1] = (next & ~COUNT_BITS) | (count & COUNT_BITS);
    return next;
  }

  private static long mix(long value) {
    return (value ^ value >>> 32) * 0x9E3779B97F4A7C15L;
  }

  /** Writes the header of a send or a receive, which has no number and is equal at both ends. */
  public static void fillMessage(long[] header, ElementType type, long count) {
    header[0] = (long) MESSAGE << 31 | (long) type.ordinal() << 27;
    header[1] = count;
    header[2] = count * type.bytes();
  }

  /**
   * Returns word 0 of a send or a receive with its direction and peer, for the rank's own history.
   */
  public static long ofOneEnd(long[] header, boolean sends, int peer) {
    return (long) (sends ? SEND : RECEIVE) << 31 | (header[0] & 15L << 27) | peer;
  }

  public static long sequenceOf(long[] header) {
    return header[0] >>> 36;
  }

  /** How many calls the second comes after the first. Numbers wrap around. */
  static long distance(long from, long to) {
    return (to - from) << 36 >> 36;
  }

  private static long countOf(long[] header) {
    return header[1] & COUNT_BITS;
  }

  /** Returns a text such as {@code 100 float32}. */
  public static String elements(long[] header) {
    return countOf(header) + " " + typeOf(header);
  }

  public static ElementType typeOf(long[] header) {
    return TYPES[(int) (header[0] >>> 27) & 15];
  }

  /** Returns the reduction of a call, which must have one. */
  public static ReduceOp reduceOpOf(long[] header) {
    return REDUCTIONS[(int) (header[0] >>> 24) & 7];
  }

  private static int kindOf(long[] header) {
    return (int) (header[0] >>> 31) & 31;
  }

  public static boolean isMessage(long[] header) {
    return kindOf(header) == MESSAGE;
  }

  static boolean hasRoot(long[] header) {
    return kindOf(header) != BARRIER && Operator.values()[kindOf(header)].hasRoot();
  }

  public static void setMessageBytes(long[] header, long bytes) {
    header[2] = bytes;
  }

  public static boolean match(long[] a, long[] b) {
    return a[0] == b[0] && a[1] == b[1] && a[2] == b[2];
  }

  /** Returns a text such as {@code call 3, AllReduce(sum) of 100 float32}. */
  public static String describe(long[] header) {
    String call =
        sequenceOf(header) > START_UP ? "start-up, " : "call " + sequenceOf(header) + ", ";
    long rank = header[0] & (ON_DEVICE - 1);
    return switch (kindOf(header)) {
      case BARRIER -> call + "barrier";
      case MESSAGE -> "a send of " + elements(header);
      case SEND -> "a send of " + elements(header) + " to rank " + rank;
      case RECEIVE -> "a receive of " + elements(header) + " from rank " + rank;
      default ->
          call
              + collective(header)
              + (hasRoot(header) ? " with root " + rank : "")
              + ((header[0] & ON_DEVICE) == 0 ? "" : " on the GPU");
    };
  }

  private static String collective(long[] header) {
    Operator operator = Operator.values()[kindOf(header)];
    int reduction = (int) (header[0] >>> 24) & 7;
    return operator
        + (reduction == NO_REDUCTION ? "" : "(" + REDUCTIONS[reduction] + ")")
        + " of "
        + amount(operator, header);
  }

  private static String amount(Operator operator, long[] header) {
    if (operator == operator.plain()) {
      return elements(header);
    }
    String checksum = " in counts with checksum " + Integer.toHexString((int) header[1]);
    return typeOf(header) + (operator == Operator.ALL_TO_ALL_V ? "" : checksum);
  }

  static Fault mismatch(int rank, long[] mine, int peer, long[] theirs) {
    if (isMessage(mine)) {
      return Fault.mismatch(
          Fault.UNKNOWN,
          "rank %s expects %s from rank %s, which sends %s"
              .formatted(rank, elements(mine), peer, elements(theirs)));
    }
    long call = sequenceOf(distance(sequenceOf(mine), sequenceOf(theirs)) < 0 ? theirs : mine);
    if (mine[0] != theirs[0] || countOf(mine) != countOf(theirs)) {
      return Fault.mismatch(
          call,
          "the ranks disagree: rank %s is in %s, but rank %s is in %s"
              .formatted(rank, describe(mine), peer, describe(theirs)));
    }
    if (mine[1] != theirs[1]) {
      return Fault.mismatch(
          call,
          "the ranks disagree: rank %s and rank %s made different calls before call %s"
              .formatted(rank, peer, call));
    }
    int width = typeOf(mine).bytes();
    return Fault.mismatch(
        call,
        "in %s, rank %s expects %s elements from rank %s, which sends %s"
            .formatted(describe(mine), rank, mine[2] / width, peer, theirs[2] / width));
  }
}
