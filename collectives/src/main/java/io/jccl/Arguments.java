package io.jccl;

import io.jccl.internal.schedule.Operator;

/** Checks a call's arguments on this rank alone, before anything is sent. */
final class Arguments {
  private final int rank;
  private final int size;

  Arguments(int rank, int size) {
    this.rank = rank;
    this.size = size;
  }

  void checkRank(String role, int value) {
    if (value < 0 || value >= size) {
      throw new IllegalArgumentException(
          "%s %s is not a rank of this communicator, which has 0 to %s"
              .formatted(role, value, size - 1));
    }
  }

  /** Both buffers have the same count, and are the same memory or apart. */
  void checkAlike(Operator operator, Buffer input, Buffer output) {
    checkTypes(operator, input, output);
    if (input.count() != output.count()) {
      throw new IllegalArgumentException(
          "%s needs equal counts, but the input has %s and the output %s"
              .formatted(operator, input.count(), output.count()));
    }
    checkOverlap(operator, input, output, 0);
  }

  /** {@code whole} has one {@code part} per rank, and this rank's may be the very same memory. */
  void checkPartOfWhole(Operator operator, Buffer part, Buffer whole) {
    checkTypes(operator, part, whole);
    if (whole.count() % size != 0 || whole.count() / size != part.count()) {
      throw new IllegalArgumentException(
          "%s of %s elements per rank on %s ranks needs a buffer of %s for all, but it has %s"
              .formatted(operator, part.count(), size, part.count() * size, whole.count()));
    }
    checkOverlap(operator, part, whole, rank * part.count());
  }

  private static void checkTypes(Operator operator, Buffer one, Buffer other) {
    if (one.type() != other.type()) {
      throw new IllegalArgumentException(
          "%s needs one type, but its buffers hold %s and %s"
              .formatted(operator, one.type(), other.type()));
    }
  }

  private static void checkOverlap(Operator operator, Buffer part, Buffer whole, long offset) {
    if (part.overlaps(whole) && !part.startsAt(whole, offset)) {
      throw new IllegalArgumentException(
          "the buffers of %s overlap; in place, %s must begin at element %s of the other"
              .formatted(operator, part, offset));
    }
  }
}
