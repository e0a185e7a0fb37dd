package io.jccl;

import io.jccl.internal.engine.CollectiveCall;
import io.jccl.internal.log.Log;
import io.jccl.internal.memory.Region;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.topology.Layout;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Checks a call's arguments on this rank alone, before anything is sent. A bad argument is logged
 * and thrown as an {@link IllegalArgumentException}, which leaves the communicator usable.
 */
record Arguments(int rank, int size, Log log) {

  IllegalArgumentException refusal(String message) {
    return log.refusal(new IllegalArgumentException(message));
  }

  /** Keeps a call's buffers alive until it is dropped, and refuses any that it cannot use. */
  void hold(CollectiveCall call, Buffer input, Buffer output) {
    if (input == output) {
      hold(output, call.output(), false);
      call.input().aliasOf(call.output());
    } else {
      hold(input, call.input(), true);
      hold(output, call.output(), false);
    }
  }

  void hold(Buffer buffer, Region region, boolean onlyToRead) {
    try {
      if (onlyToRead) {
        buffer.holdToRead(region);
      } else {
        buffer.holdToWrite(region);
      }
    } catch (IllegalArgumentException e) {
      throw log.refusal(e);
    }
  }

  void checkSize() {
    if (size < 1 || size > Layout.MAX_RANKS) {
      throw refusal("size " + size + " is not between 1 and " + Layout.MAX_RANKS);
    }
  }

  void checkRank(String role, int value) {
    if (value < 0 || value >= size) {
      throw refusal(
          "%s %s is not a rank of this communicator, which has 0 to %s"
              .formatted(role, value, size - 1));
    }
  }

  /** Checks that the buffers have one type and count, and are the same memory or do not overlap. */
  void checkAlike(Operator operator, Buffer input, Buffer output) {
    checkTypes(operator, input, output);
    if (input.count() != output.count()) {
      throw refusal(
          "%s needs equal counts, but the input has %s and the output %s"
              .formatted(operator, input.count(), output.count()));
    }
    checkOverlap(operator, input, output, 0);
  }

  /**
   * Checks that {@code whole} holds one {@code part} for each rank. The two may overlap only if
   * {@code part} is exactly this rank's part of {@code whole}.
   */
  void checkPartOfWhole(Operator operator, Buffer part, Buffer whole) {
    checkTypes(operator, part, whole);
    if (whole.count() % size != 0 || whole.count() / size != part.count()) {
      throw refusal(
          "%s of %s elements per rank on %s ranks needs a buffer of %s for all, but it has %s"
              .formatted(operator, part.count(), size, part.count() * size, whole.count()));
    }
    checkOverlap(operator, part, whole, rank * part.count());
  }

  /** Checks that both buffers of an AlltoAll have one part for each rank, and do not overlap. */
  void checkExchange(Buffer input, Buffer output) {
    checkApart(Operator.ALL_TO_ALL, input, output);
    checkAlike(Operator.ALL_TO_ALL, input, output);
    if (input.count() % size != 0) {
      throw refusal(
          "AlltoAll needs a count that %s ranks divide, not %s".formatted(size, input.count()));
    }
  }

  /** Checks as {@link #checkPartOfWhole} does, for unequal parts that the arrays list by rank. */
  void checkListedParts(
      Operator operator, Buffer part, Buffer whole, long[] counts, long[] offsets) {
    checkTypes(operator, part, whole);
    checkRanges(operator, whole, counts, offsets);
    checkDisjoint(operator, counts, offsets);
    if (part.count() != counts[rank]) {
      throw refusal(
          "%s gives rank %s a count of %s, but its buffer has %s"
              .formatted(operator, rank, counts[rank], part.count()));
    }
    checkOverlap(operator, part, whole, offsets[rank]);
  }

  void checkRanges(Operator operator, Buffer buffer, long[] counts, long[] offsets) {
    checkOnePerRank(operator, "counts", counts.length);
    checkOnePerRank(operator, "offsets", offsets.length);
    for (int i = 0; i < size; i++) {
      if (counts[i] < 0 || offsets[i] < 0 || counts[i] > buffer.count() - offsets[i]) {
        throw refusal(
            "in %s, count %s at offset %s, for rank %s, does not fit in %s"
                .formatted(operator, counts[i], offsets[i], i, buffer));
      }
    }
  }

  /** Checks that no ranges overlap. They nearly always come in order, and then need no sorting. */
  void checkDisjoint(Operator operator, long[] counts, long[] offsets) {
    boolean inOrder = true;
    for (int i = 1; i < size; i++) {
      inOrder &= offsets[i - 1] + counts[i - 1] <= offsets[i];
    }
    if (!inOrder) {
      checkDisjointInAnyOrder(operator, counts, offsets);
    }
  }

  private void checkDisjointInAnyOrder(Operator operator, long[] counts, long[] offsets) {
    List<Integer> sorted =
        IntStream.range(0, size)
            .filter(i -> counts[i] > 0)
            .boxed()
            .sorted(Comparator.comparingLong(i -> offsets[i]))
            .toList();
    for (int i = 1; i < sorted.size(); i++) {
      int earlier = sorted.get(i - 1);
      if (offsets[earlier] + counts[earlier] > offsets[sorted.get(i)]) {
        throw refusal(
            "in %s, the ranges of rank %s and rank %s overlap"
                .formatted(operator, earlier, sorted.get(i)));
      }
    }
  }

  void checkOwnCount(long sent, long received) {
    if (sent != received) {
      throw refusal(
          "in AlltoAllV, rank %s sends itself %s elements but expects %s"
              .formatted(rank, sent, received));
    }
  }

  void checkMatrix(Buffer input, Buffer output, long[][] counts) {
    Operator operator = Operator.ALL_TO_ALL_VC;
    checkApart(operator, input, output);
    checkOnePerRank(operator, "rows of counts", counts.length);
    long sent = 0;
    long received = 0;
    for (int from = 0; from < size; from++) {
      checkOnePerRank(operator, "counts in each row", counts[from].length);
      for (long count : counts[from]) {
        Buffer.checkCount(input.type(), count);
        sent += from == rank ? count : 0;
      }
      received += counts[from][rank];
    }
    if (sent > input.count() || received > output.count()) {
      throw refusal(
          "in %s, rank %s sends %s elements and receives %s, but its buffers have %s and %s"
              .formatted(operator, rank, sent, received, input.count(), output.count()));
    }
  }

  private void checkOnePerRank(Operator operator, String what, int length) {
    if (length != size) {
      throw refusal(
          "%s on %s ranks needs as many %s, not %s".formatted(operator, size, what, length));
    }
  }

  void checkApart(Operator operator, Buffer input, Buffer output) {
    checkTypes(operator, input, output);
    if (input.overlaps(output)) {
      throw refusal(operator + " cannot run in place, but its buffers overlap");
    }
  }

  private void checkTypes(Operator operator, Buffer one, Buffer other) {
    if (one.type() != other.type()) {
      throw refusal(
          "%s needs one type, but its buffers hold %s and %s"
              .formatted(operator, one.type(), other.type()));
    }
  }

  private void checkOverlap(Operator operator, Buffer part, Buffer whole, long offset) {
    if (part.overlaps(whole) && !part.startsAt(whole, offset)) {
      throw refusal(
          "the buffers of %s overlap; in place, %s must begin at element %s of the other"
              .formatted(operator, part, offset));
    }
  }
}
