package io.jccl.internal.engine;

import io.jccl.internal.memory.Allocation;
import io.jccl.internal.memory.Arithmetic;

/** What all plans of one communicator share, since only one of them runs at a time. */
public final class Workspace implements AutoCloseable {
  /** A rank needs up to a scratch slot per rank, of two pieces each. */
  private static final long PIECE_BUDGET_BYTES = 4 << 20;

  private static final long LEAST_PIECE_BYTES = 16 << 10;
  private static final long MOST_PIECE_BYTES = 1 << 20;

  final LinkSource links;
  final Arithmetic arithmetic = new Arithmetic();

  /** How much of each block one pass covers. A power of two, and the same on all ranks. */
  final long pieceBytes;

  private Allocation scratch = Allocation.of(0);

  public Workspace(int ranks, LinkSource links) {
    this.links = links;
    long share = Long.highestOneBit(PIECE_BUDGET_BYTES / ranks);
    this.pieceBytes = Math.max(LEAST_PIECE_BYTES, Math.min(MOST_PIECE_BYTES, share));
  }

  public String instructionSet() {
    return arithmetic.instructionSet();
  }

  /** The address of at least this much scratch memory. What it held is lost. */
  long scratch(long bytes) {
    if (scratch.bytes() < bytes) {
      Allocation larger = Allocation.of(Long.highestOneBit(bytes - 1) << 1);
      scratch.close();
      scratch = larger;
    }
    return scratch.address();
  }

  @Override
  public void close() {
    scratch.close();
    arithmetic.close();
  }
}
