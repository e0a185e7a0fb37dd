package io.jccl.internal.schedule;

import java.util.Arrays;
import java.util.List;
import org.apache.commons.lang3.math.Fraction;

/** A partition in which each share has bounds of its own. Blocks are numbered share by share. */
final class UnevenPartition implements Partition {
  private final List<BlockBounds> shares;
  private final int[] firstBlock;
  private final int[] shareOfBlock;

  /** The weights are computed once, since the cost model asks for each of them many times. */
  private final double[] weights;

  UnevenPartition(List<BlockBounds> shares) {
    this.shares = List.copyOf(shares);
    firstBlock = new int[shares.size() + 1];
    for (int share = 0; share < shares.size(); share++) {
      firstBlock[share + 1] = Math.addExact(firstBlock[share], shares.get(share).blocks());
    }
    shareOfBlock = new int[firstBlock[shares.size()]];
    for (int share = 0; share < shares.size(); share++) {
      Arrays.fill(shareOfBlock, firstBlock[share], firstBlock[share + 1], share);
    }
    weights = new double[shareOfBlock.length];
    Arrays.setAll(weights, block -> end(block).doubleValue() - start(block).doubleValue());
  }

  @Override
  public int blockCount() {
    return shareOfBlock.length;
  }

  @Override
  public int shareOf(int block) {
    return shareOfBlock[block];
  }

  @Override
  public Fraction start(int block) {
    return bound(block, 0);
  }

  @Override
  public Fraction end(int block) {
    return bound(block, 1);
  }

  @Override
  public double weight(int block) {
    return weights[block];
  }

  private Fraction bound(int block, int side) {
    int share = shareOf(block);
    return shares.get(share).bounds().get(block - firstBlock[share] + side);
  }

  @Override
  public BlockSet blocksOf(int share) {
    return BlockSet.range(firstBlock[share], shares.get(share).blocks());
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof UnevenPartition that && shares.equals(that.shares);
  }

  @Override
  public int hashCode() {
    return shares.hashCode();
  }
}
