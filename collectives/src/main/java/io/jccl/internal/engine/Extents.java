package io.jccl.internal.engine;

import io.jccl.internal.memory.Region;

/**
 * The count and the offset, in elements, of each rank's share in one buffer of an operator with
 * unequal shares, such as AllGatherV. An instance is reused from call to call.
 */
public final class Extents {
  private long[] counts = {};
  private long[] offsets = {};
  private boolean listed;

  /** Copies the arrays, which the caller may change before a recorded call runs. */
  public void list(long[] newCounts, long[] newOffsets) {
    resize(newCounts.length);
    System.arraycopy(newCounts, 0, counts, 0, counts.length);
    System.arraycopy(newOffsets, 0, offsets, 0, offsets.length);
  }

  /** Takes the counts from a row or a column of a square matrix, and lays the shares end to end. */
  void pack(long[] matrix, int first, int stride, int ranks) {
    resize(ranks);
    long offset = 0;
    for (int i = 0; i < ranks; i++) {
      counts[i] = matrix[first + i * stride];
      offsets[i] = offset;
      offset += counts[i];
    }
  }

  private void resize(int ranks) {
    if (counts.length != ranks) {
      counts = new long[ranks];
      offsets = new long[ranks];
    }
    listed = true;
  }

  void clear() {
    listed = false;
  }

  boolean isListed() {
    return listed;
  }

  public long[] counts() {
    return counts;
  }

  public long[] offsets() {
    return offsets;
  }

  /**
   * How many bytes of {@code other} lie in the listed shares, or in the whole buffer if none are
   * listed.
   */
  long overlapBytes(Region buffer, int elementBytes, Region other) {
    long inBuffer = buffer.overlapBytes(0, buffer.span().bytes(), other);
    if (!listed || inBuffer == 0) {
      return inBuffer;
    }
    long inShares = 0;
    for (int i = 0; i < counts.length; i++) {
      inShares += buffer.overlapBytes(offsets[i] * elementBytes, counts[i] * elementBytes, other);
    }
    return inShares;
  }

  /** Returns a share's offset. If no shares are listed, each has {@code evenCount} elements. */
  long offsetOf(int index, long evenCount) {
    return listed && index >= 0 ? offsets[index] : index * evenCount;
  }
}
