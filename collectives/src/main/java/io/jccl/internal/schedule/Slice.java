package io.jccl.internal.schedule;

import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** An ordered set of blocks. Immutable. */
public final class Slice {
  public static final Slice EMPTY = new Slice(new int[0]);

  private final int[] blocks;

  private Slice(int[] blocks) {
    this.blocks = blocks;
  }

  public static Slice range(int first, int count) {
    int[] blocks = new int[count];
    for (int i = 0; i < count; i++) {
      blocks[i] = first + i;
    }
    return new Slice(blocks);
  }

  public static Slice concat(List<Slice> slices) {
    int size = 0;
    for (Slice slice : slices) {
      size += slice.size();
    }
    int[] blocks = new int[size];
    int filled = 0;
    for (Slice slice : slices) {
      System.arraycopy(slice.blocks, 0, blocks, filled, slice.size());
      filled += slice.size();
    }
    return new Slice(blocks);
  }

  /** Joins {@code count} slices, given by their position. */
  public static Slice concat(int count, IntFunction<Slice> sliceAt) {
    Slice[] slices = new Slice[count];
    Arrays.setAll(slices, sliceAt);
    return concat(Arrays.asList(slices));
  }

  public int size() {
    return blocks.length;
  }

  public int get(int index) {
    return blocks[index];
  }

  /** The blocks from one position up to but not including another. */
  public Slice part(int from, int to) {
    return new Slice(Arrays.copyOfRange(blocks, from, to));
  }

  public Slice without(Slice other) {
    BitSet dropped = new BitSet();
    other.blocks().forEach(dropped::set);
    return new Slice(blocks().filter(block -> !dropped.get(block)).toArray());
  }

  public IntStream blocks() {
    return Arrays.stream(blocks);
  }

  /** Cuts the slice into runs with equally many blocks. */
  public List<Slice> split(int parts) {
    if (blocks.length % parts != 0) {
      throw new IllegalArgumentException(blocks.length + " blocks do not split in " + parts);
    }
    int each = blocks.length / parts;
    Slice[] runs = new Slice[parts];
    Arrays.setAll(runs, run -> part(run * each, (run + 1) * each));
    return List.of(runs);
  }

  @Override
  public String toString() {
    return Arrays.toString(blocks);
  }
}
