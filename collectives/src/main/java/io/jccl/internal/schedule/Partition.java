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

  /** Divides each share into the same number of equal blocks. */
  static Partition even(int shareCount, int blocksPerShare) {
    return new Even(shareCount, blocksPerShare);
  }

  /** The element at which a fraction of {@code count} elements ends, rounded down. */
  static long elementAt(Fraction fraction, long count) {
    long numerator = fraction.getNumerator();
    long denominator = fraction.getDenominator();
    return count / denominator * numerator + count % denominator * numerator / denominator;
  }

  /** See {@link Partition#even}. */
  record Even(int shareCount, int blocksPerShare) implements Partition {
    @Override
    public int blockCount() {
      return Math.multiplyExact(shareCount, blocksPerShare);
    }

    @Override
    public int shareOf(int block) {
      return block / blocksPerShare;
    }

    @Override
    public Fraction start(int block) {
      return Fraction.getFraction(block % blocksPerShare, blocksPerShare);
    }

    @Override
    public Fraction end(int block) {
      return Fraction.getFraction(block % blocksPerShare + 1, blocksPerShare);
    }

    @Override
    public double weight(int block) {
      return 1.0 / blocksPerShare;
    }

    @Override
    public BlockSet blocksOf(int share) {
      return BlockSet.range(share * blocksPerShare, blocksPerShare);
    }
  }
}
