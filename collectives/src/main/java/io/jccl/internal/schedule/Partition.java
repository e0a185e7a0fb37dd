package io.jccl.internal.schedule;

import java.util.List;
import org.apache.commons.lang3.math.Fraction;

/**
 * Divides an {@link Operator}'s shares into numbered <em>blocks</em>, the units that a schedule
 * moves. A block is a fraction of one share, so it has a size only once a call gives the counts,
 * and may then be empty. All ranks of a call use the same partition.
 */
public interface Partition {
  int blockCount();

  int shareOf(int block);

  /** Where the block begins in its share, from 0 up to but not including 1. */
  Fraction start(int block);

  Fraction end(int block);

  BlockSet blocksOf(int share);

  /** Returns the block's size as a fraction of its share. */
  double weight(int block);

  /** Divides each share at bounds of its own. */
  static Partition of(List<BlockBounds> shares) {
    return new UnevenPartition(shares);
  }

  /** Makes each share one block. It takes no memory per share, of which an AlltoAll has many. */
  static Partition whole(int shareCount) {
    return new Whole(shareCount);
  }

  /** The element at which a fraction of {@code count} elements ends, rounded down. */
  static long elementAt(Fraction fraction, long count) {
    long numerator = fraction.getNumerator();
    long denominator = fraction.getDenominator();
    return count / denominator * numerator + count % denominator * numerator / denominator;
  }

  /** See {@link Partition#whole}. */
  record Whole(int blockCount) implements Partition {
    @Override
    public int shareOf(int block) {
      return block;
    }

    @Override
    public Fraction start(int block) {
      return Fraction.ZERO;
    }

    @Override
    public Fraction end(int block) {
      return Fraction.ONE;
    }

    @Override
    public double weight(int block) {
      return 1;
    }

    @Override
    public BlockSet blocksOf(int share) {
      return BlockSet.range(share, 1);
    }
  }
}
