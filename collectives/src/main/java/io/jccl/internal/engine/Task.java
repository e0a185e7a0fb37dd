package io.jccl.internal.engine;

import io.jccl.ReduceOp;
import io.jccl.internal.schedule.Op;
import io.jccl.internal.schedule.Partition;
import io.jccl.internal.schedule.Place;
import io.jccl.internal.schedule.Schedule;
import io.jccl.spi.Span;
import org.apache.commons.lang3.math.Fraction;
import org.jspecify.annotations.Nullable;

/** An op while it runs: where its block lies in this call, and how far into it the op has got. */
final class Task {
  private static final Task[] NONE = {};

  final Op op;
  final boolean mayLend;
  final Place[] sources;

  /** The index of the source that is in the caller's input, or -1. */
  final int inputSource;

  /** Per source, the queue of its link, or null if it is local. */
  final @Nullable ReceiveQueue[] sourceQueues;

  final Span[] sourceSpans;
  Task[] predecessors = NONE;
  Task[] scratchUsers = NONE;
  @Nullable Task turnBefore;

  long bytes;
  long doneBytes;
  long inputOffset;
  long outputOffset;

  private final Frame frame;
  private final int channel;
  private final int share;
  private final int inputIndex;
  private final int outputIndex;
  private final Fraction start;
  private final Fraction end;

  Task(Frame frame, Schedule schedule, Op op, int channel, boolean mayLend, Span[] sourceSpans) {
    this.frame = frame;
    this.op = op;
    this.channel = channel;
    this.mayLend = mayLend;
    this.sources = op.sources().toArray(Place[]::new);
    this.inputSource = op.sources().indexOf(Place.User.INPUT);
    this.sourceQueues = new ReceiveQueue[sources.length];
    this.sourceSpans = sourceSpans;
    this.share = schedule.partition().shareOf(op.block());
    this.inputIndex = schedule.input().indexOf(share);
    this.outputIndex = schedule.output().indexOf(share);
    this.start = schedule.partition().start(op.block());
    this.end = schedule.partition().end(op.block());
  }

  /** Gives this channel's part of the block its size and offsets. */
  void bind(Call call) {
    Counts counts = call.counts();
    long count = counts.ofShare(share, inputIndex, outputIndex);
    long blockStart = Partition.elementAt(start, count);
    long blockCount = Partition.elementAt(end, count) - blockStart;
    long first = blockStart + blockCount * channel / frame.channels;
    int width = call.type().bytes();
    bytes = (blockStart + blockCount * (channel + 1) / frame.channels - first) * width;
    inputOffset = (counts.inputOffset(inputIndex) + first) * width;
    outputOffset = (counts.outputOffset(outputIndex) + first) * width;
  }

  /** How many bytes the task may do now, in the pass that begins at {@code passStart}. */
  long readyBytes(long passStart) {
    if (turnBefore != null && !turnBefore.isPastItsTurn()) {
      return 0;
    }
    long limit = Math.min(bytes, passStart + frame.pieceBytes);
    for (Task predecessor : predecessors) {
      limit = Math.min(limit, predecessor.doneBytes);
    }
    for (Task user : scratchUsers) {
      if (user.doneBytes < passStart - frame.pieceBytes) {
        return 0;
      }
    }
    return frame.wholeElements(limit) - doneBytes;
  }

  /** An empty block is done from the start, but must not let the next task jump the line. */
  private boolean isPastItsTurn() {
    Task task = this;
    while (task.bytes == 0 && task.turnBefore != null) {
      task = task.turnBefore;
    }
    return task.doneBytes == task.bytes;
  }

  /** Points a span at the next bytes of the block, in a place that is not a wire. */
  Span locate(Place place, Span span, long length) {
    if (place == Place.User.INPUT) {
      return span.pointInto(frame.input, inputOffset + doneBytes, length);
    }
    if (place instanceof Place.Scratch scratch) {
      long slot =
          frame.scratchAddress
              + ((long) scratch.slot() * frame.channels + channel) * frame.scratchSlotBytes;
      return span.pointAt(slot + (doneBytes & (2 * frame.pieceBytes - 1)), length);
    }
    return span.pointInto(frame.output, outputOffset + doneBytes, length);
  }

  /** Applies the op to its source spans, which hold at least {@code length} bytes. */
  void compute(Span span, long length) {
    Span target = locate(op.target(), span, length);
    if (frame.fold == ReduceOp.AVG) {
      int divisor = op.divides() ? frame.ranks : 1;
      frame.workspace.arithmetic.average(
          frame.type, target, sourceSpans, inputSource, divisor, length);
    } else if (sources.length > 1) {
      frame.workspace.arithmetic.reduce(frame.type, frame.fold, target, sourceSpans, length);
    } else if (!target.startsAt(sourceSpans[0])) {
      sourceSpans[0].copyTo(target, length);
    }
  }
}
