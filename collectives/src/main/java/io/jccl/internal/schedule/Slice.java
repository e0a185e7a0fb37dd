package io.jccl.internal.schedule;

import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** An ordered set of blocks. Immutable. */
public final class Slice {
  public static final Slice EMPTY = new Slice(new int[0]);

  private final int[] blocks;

  private Slice(int[] blocks) {
    this.blocks = blocks;
  }

  public static Slice range(int first, int count) {
    return of(IntStream.range(first, first + count));
  }

  public static Slice of(IntStream blocks) {
    return new Slice(blocks.toArray());
  }

  public static Slice concat(List<Slice> slices) {
    return of(slices.stream().flatMapToInt(Slice::blocks));
  }

  public int size() {
    return blocks.length;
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
    return IntStream.range(0, parts)
        .mapToObj(part -> new Slice(Arrays.copyOfRange(blocks, part * each, (part + 1) * each)))
        .toList();
  }

  @Override
  public String toString() {
    return Arrays.toString(blocks);
  }
}
