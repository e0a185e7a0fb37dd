package io.jccl.djl.internal.ml;

import io.jccl.ElementType;
import io.jccl.ml.internal.rows.IdRange;
import io.jccl.training.internal.rows.BatchTensor;
import java.util.Arrays;
import java.util.Collections;
import java.util.function.BooleanSupplier;
import java.util.function.IntPredicate;
import java.util.function.IntToDoubleFunction;
import java.util.function.LongPredicate;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Finds the ids that a network takes in one input of whole numbers, by running it on them. DJL does
 * not show which table an input reaches, and the network's code may shift an id on the way.
 */
final class IdSearch {
  /**
   * This is the largest id. Ids pass through float64, in which a larger one could be the result of
   * rounding another.
   */
  private static final long LARGEST = IdRange.largestExactIn(ElementType.FLOAT64) - 1;

  private static final IdRange ANY = new IdRange(-LARGEST, LARGEST);

  /**
   * A longer row is tried at about so many positions, and at all of them only if one of those takes
   * ids that the others do not.
   */
  private static final int SAMPLED_POSITIONS = 64;

  private final BatchTensor input;
  private final Predicate<IntToDoubleFunction> takes;
  private final long limit;
  private final int length;

  /**
   * Prepares the search.
   *
   * @param row is one row of zeros that the network takes, and is so again after each trial
   * @param runs says whether the network runs on the row as it is
   * @param limit is past every table. Larger numbers are never tried, since code might take one as
   *     a size
   */
  IdSearch(BatchTensor row, BooleanSupplier runs, long limit) {
    input = row;
    this.limit = limit;
    length = row.steps() * row.format().width();
    takes =
        values -> {
          row.setAll(values);
          boolean ran = runs.getAsBoolean();
          row.setAll(position -> 0);
          return ran;
        };
  }

  /** Returns the ranges as {@link ModelProbe#idRanges} does. */
  IdRange[] ranges() {
    IdRange common = rangeAt(position -> true);
    int stride = Math.max(1, length / SAMPLED_POSITIONS);
    IntStream sample = IntStream.range(0, length).filter(i -> i % stride == 0 || i == length - 1);
    if (length == 1
        || common.equals(ANY)
        || sample.noneMatch(position -> takesMore(position, common))) {
      return repeated(common);
    }
    IdRange[] ranges = new IdRange[length];
    Arrays.setAll(ranges, i -> takesMore(i, common) ? rangeAt(position -> position == i) : common);
    int width = input.format().width();
    if (IntStream.range(width, length).allMatch(i -> ranges[i].equals(ranges[i % width]))) {
      return Arrays.copyOf(ranges, width);
    }
    // If the network ignores some steps of a sequence, those take any number, and the others all
    // take the ids of one table. Such ranges would be wrong for other lengths, so none is kept.
    boolean hasOneTable =
        Stream.of(ranges).filter(range -> !range.equals(ANY)).distinct().count() == 1;
    return hasOneTable ? repeated(ANY) : ranges;
  }

  private IdRange[] repeated(IdRange range) {
    return Collections.nCopies(input.format().width(), range).toArray(IdRange[]::new);
  }

  private boolean takesMore(int position, IdRange common) {
    return (common.most() < LARGEST && takes.test(i -> i == position ? common.most() + 1 : 0))
        || (common.least() > -LARGEST && takes.test(i -> i == position ? common.least() - 1 : 0));
  }

  private IdRange rangeAt(IntPredicate positions) {
    return new IdRange(-farthest(positions, -1), farthest(positions, 1));
  }

  /** Returns how far from 0 the network takes numbers of this sign, by bisection. */
  private long farthest(IntPredicate positions, int sign) {
    LongPredicate isTaken = distance -> takes.test(i -> positions.test(i) ? sign * distance : 0);
    if (!isTaken.test(1)) {
      return 0;
    }
    if (isTaken.test(limit)) {
      return LARGEST;
    }
    long taken = 1;
    for (long refused = limit; refused - taken > 1; ) {
      long middle = (taken + refused) / 2;
      if (isTaken.test(middle)) {
        taken = middle;
      } else {
        refused = middle;
      }
    }
    return taken;
  }
}
