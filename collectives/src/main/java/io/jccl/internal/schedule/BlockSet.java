package io.jccl.internal.schedule;

import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** An ordered set of the numbers of blocks, as a {@link Partition} defines them. Immutable. */
public final class BlockSet {
  public static final BlockSet EMPTY = new BlockSet(new int[0]);

  private final int[] blocks;

  private BlockSet(int[] blocks) {
    this.blocks = blocks;
  }

  public static BlockSet range(int first, int count) {
    int[] blocks = new int[count];
    for (int i = 0; i < count; i++) {
      blocks[i] = first + i;
    }
    return new BlockSet(blocks);
  }

  public static BlockSet concat(List<BlockSet> sets) {
    int size = 0;
    for (BlockSet set : sets) {
      size += set.size();
    }
    int[] blocks = new int[size];
    int filled = 0;
    for (BlockSet set : sets) {
      System.arraycopy(set.blocks, 0, blocks, filled, set.size());
      filled += set.size();
    }
    return new BlockSet(blocks);
  }

  /** Concatenates {@code count} sets, which the function gives by their position. */
  public static BlockSet concat(int count, IntFunction<BlockSet> setAt) {
    BlockSet[] sets = new BlockSet[count];
    Arrays.setAll(sets, setAt);
    return concat(Arrays.asList(sets));
  }

  public int size() {
    return blocks.length;
  }

  public int get(int index) {
    return blocks[index];
  }

  /** Returns the blocks from one position up to but not including another. */
  public BlockSet part(int from, int to) {
    return new BlockSet(Arrays.copyOfRange(blocks, from, to));
  }

  public BlockSet without(BlockSet other) {
    BitSet dropped = new BitSet();
    other.stream().forEach(dropped::set);
    return new BlockSet(stream().filter(block -> !dropped.get(block)).toArray());
  }

  public IntStream stream() {
    return Arrays.stream(blocks);
  }

  /** Splits this set into consecutive parts with equally many blocks. */
  public List<BlockSet> split(int parts) {
    if (blocks.length % parts != 0) {
      throw new IllegalArgumentException(blocks.length + " blocks do not split in " + parts);
    }
    int each = blocks.length / parts;
    BlockSet[] runs = new BlockSet[parts];
    Arrays.setAll(runs, run -> part(run * each, (run + 1) * each));
    return List.of(runs);
  }

  @Override
  public String toString() {
    return Arrays.toString(blocks);
  }
}
