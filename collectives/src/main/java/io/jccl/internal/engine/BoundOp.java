package io.jccl.internal.engine;

import io.jccl.internal.schedule.Op;
import io.jccl.internal.schedule.Operand;
import io.jccl.internal.schedule.Partition;
import io.jccl.internal.schedule.Schedule;
import org.apache.commons.lang3.math.Fraction;

/**
 * An {@link Op} of a schedule, <em>bound</em> to a call: it has the size and the offsets that its
 * block has in that call. A block is an exact fraction of a share, so these depend on the call's
 * counts.
 */
public class BoundOp {
  public final Op op;
  public final Operand[] sources;

  /** The index of the source that is in the caller's input, or -1. */
  public final int inputSource;

  /** Whether a peer may read the source in place, because nothing overwrites it meanwhile. */
  public final boolean allowsZeroCopy;

  public long bytes;
  public long inputOffset;
  public long outputOffset;

  private final int share;
  private final int inputIndex;
  private final int outputIndex;
  private final Fraction start;
  private final Fraction end;

  public BoundOp(Schedule schedule, Op op, boolean allowsZeroCopy) {
    this.op = op;
    this.allowsZeroCopy = allowsZeroCopy;
    this.sources = op.sources().toArray(Operand[]::new);
    this.inputSource = op.sources().indexOf(Operand.User.INPUT);
    this.share = schedule.partition().shareOf(op.block());
    this.inputIndex = schedule.input().indexOf(share);
    this.outputIndex = schedule.output().indexOf(share);
    this.start = schedule.partition().start(op.block());
    this.end = schedule.partition().end(op.block());
  }

  /** Works out the size and the offsets of one channel's part of the block. */
  public final void bind(CollectiveCall call, int channel, int channels) {
    Counts counts = call.counts();
    long count = counts.ofShare(share, inputIndex, outputIndex);
    long blockStart = Partition.elementAt(start, count);
    long blockCount = Partition.elementAt(end, count) - blockStart;
    long first = blockStart + blockCount * channel / channels;
    int width = call.type().bytes();
    bytes = (blockStart + blockCount * (channel + 1) / channels - first) * width;
    inputOffset = (counts.inputOffset(inputIndex) + first) * width;
    outputOffset = (counts.outputOffset(outputIndex) + first) * width;
  }
}
