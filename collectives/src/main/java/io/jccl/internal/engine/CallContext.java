package io.jccl.internal.engine;

import io.jccl.ElementType;
import io.jccl.ReduceOp;
import io.jccl.internal.failure.Signature;
import io.jccl.spi.Span;

/** What the tasks of a plan need to know of the call that is running. */
final class CallContext {
  final Workspace workspace;
  final int rank;
  final int ranks;
  final int channels;
  final long pieceBytes;
  final long[] header = Signature.blank();
  final Span input = new Span();
  final Span output = new Span();
  ElementType type = ElementType.INT8;
  ReduceOp fold = ReduceOp.SUM;
  long scratchAddress;
  long scratchSlotBytes;

  CallContext(Workspace workspace, int rank, int ranks, int channels) {
    this.workspace = workspace;
    this.rank = rank;
    this.ranks = ranks;
    this.channels = channels;
    // Channels share the pass, so that scratch memory does not grow with them.
    this.pieceBytes = Long.highestOneBit(workspace.pieceBytes / channels);
  }

  /** Sockets cut anywhere, but kernels and arrays take whole elements. */
  long wholeElements(long bytes) {
    return bytes & -type.bytes();
  }
}
