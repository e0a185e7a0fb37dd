package io.jccl.internal.engine;

import io.jccl.internal.failure.CallHistory;
import io.jccl.internal.failure.Signature;
import io.jccl.internal.schedule.Dataflow;
import io.jccl.internal.schedule.Op;
import io.jccl.internal.schedule.Operand;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Partition;
import io.jccl.internal.schedule.Schedule;
import io.jccl.internal.settings.Protocol;
import io.jccl.internal.tuner.WireOptions;
import io.jccl.spi.Span;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A schedule compiled for the host's engine: a task for each op and channel, in a queue for each
 * direction of a link. All its state is allocated here, so it runs again and again without
 * allocating. One call at a time may use it.
 */
public final class Plan {
  private static final long UNBOUND = -1;

  private final CallContext context;
  private final CopyTuner copyTuner;
  private final OpTask[] tasks;
  private final TaskQueue[] queues;
  private final InOrderRun inOrder;
  private final Span[] sourceSpans;
  private final int scratchSlots;
  private final Schedule schedule;
  private final boolean readsInput;
  private final boolean usesCollNet;
  private @Nullable Object attachment;
  private long boundCount = UNBOUND;
  private long boundKind;
  private long boundBytes;
  private boolean done;

  public Plan(
      Schedule schedule, WireOptions wireOptions, boolean usesCollNet, Workspace workspace) {
    this.usesCollNet = usesCollNet;
    this.schedule = schedule;
    readsInput = schedule.input().count() > 0;
    context = new CallContext(workspace, schedule, wireOptions.channels());
    copyTuner = new CopyTuner(workspace.kernelCopy, System::nanoTime);
    scratchSlots = schedule.scratchSlots() * wireOptions.channels();
    int maxSources = schedule.ops().stream().mapToInt(op -> op.sources().size()).max().orElse(0);
    sourceSpans = Stream.generate(Span::new).limit(maxSources).toArray(Span[]::new);
    Dataflow dataflow = new Dataflow(schedule);
    List<Channel> channels =
        IntStream.range(0, wireOptions.channels())
            .mapToObj(
                index ->
                    new Channel(
                        context, schedule, dataflow, index, wireOptions.protocol(), sourceSpans))
            .toList();
    tasks = channels.stream().flatMap(channel -> Stream.of(channel.tasks)).toArray(OpTask[]::new);
    queues =
        channels.stream()
            .flatMap(channel -> channel.queues.stream())
            .sorted(Comparator.comparing(queue -> !(queue instanceof SendQueue)))
            .toArray(TaskQueue[]::new);
    inOrder = new InOrderRun(tasks, queues);
  }

  /** Returns a plan that copies a call's input to its output, on the host or on a GPU. */
  static Plan copying(Workspace workspace) {
    Op copy = new Op(0, 0, Operand.User.OUTPUT, List.of(Operand.User.INPUT));
    Schedule alone =
        new Schedule(Operator.BROADCAST, 0, 1, 0, Partition.whole(1), List.of(copy), false);
    return new Plan(alone, new WireOptions(Protocol.SIMPLE, 1), false, workspace);
  }

  /** Whether this rank's input is read. In a Broadcast or a Scatter, only the root's is. */
  boolean readsInput() {
    return readsInput;
  }

  public Schedule schedule() {
    return schedule;
  }

  /** Whether the algorithm uses CollNet. It may do so though this rank has no link to it. */
  public boolean usesCollNet() {
    return usesCollNet;
  }

  /** Returns what {@link #attach} was given, or null. */
  public @Nullable Object attachment() {
    return attachment;
  }

  /** Keeps the GPU engine's form of the schedule here, which spares each call a look-up. */
  public void attach(Object translation) {
    attachment = translation;
  }

  void start(CollectiveCall call, CallHistory history) {
    if (!call.isCopy()) {
      call.recordIn(history, context.header);
    }
    if (context.input != call.input().span()) {
      context.input = call.input().span();
      context.output = call.output().span();
    }
    long count = call.counts().areEven() ? call.counts().even() : UNBOUND;
    if (count == UNBOUND || count != boundCount || call.kind() != boundKind) {
      bind(call);
      boundCount = count;
      boundKind = call.kind();
    }
    context.allowsKernelCopy = copyTuner.start(boundBytes);
    if (scratchSlots > 0) {
      context.scratchAddress = context.workspace.scratch(scratchSlots * context.scratchSlotBytes);
    }
    inOrder.rewind();
    for (OpTask task : tasks) {
      task.doneBytes = 0;
    }
    for (TaskQueue queue : queues) {
      queue.rewind();
    }
    done = false;
  }

  private void bind(CollectiveCall call) {
    context.type = call.type();
    context.reduceOp = call.reduceOpOn(context.ranks);
    call.counts().takeGathered(context.ranks);
    boundBytes = call.tunedBytes(context.ranks);
    long longestBytes = 0;
    for (OpTask task : tasks) {
      task.bind(call);
      longestBytes = Math.max(longestBytes, task.bytes);
    }
    for (TaskQueue queue : queues) {
      queue.addUpSizes();
    }
    context.scratchSlotBytes = Math.min(2 * context.pieceBytes, (longestBytes + 63) & -64);
    inOrder.bind(context);
  }

  /** Forgets the call's arrays, which a cached plan must not keep from the collector. */
  void stop() {
    // A small call on native memory has left no array in the spans. A peer's array gets there only
    // by a zero-copy send, which is never small.
    if (inOrder.isActive() && context.input.isNative() && context.output.isNative()) {
      return;
    }
    for (Span span : sourceSpans) {
      span.pointAt(0, 0);
    }
    context.span.pointAt(0, 0);
  }

  /** Does what can be done without waiting, and returns whether that was anything. */
  boolean advance() throws BrokenLinkException {
    if (!inOrder.isActive()) {
      return advanceQueues();
    }
    boolean advanced = inOrder.advance();
    done = inOrder.isDone();
    return advanced;
  }

  private boolean advanceQueues() throws BrokenLinkException {
    boolean advanced = false;
    boolean allDone = true;
    for (TaskQueue queue : queues) {
      if (!queue.isDone()) {
        advanced |= queue.advance();
        allDone &= queue.isDone();
      }
    }
    done = allDone;
    if (allDone) {
      copyTuner.end();
    }
    return advanced;
  }

  boolean isDone() {
    return done;
  }

  void addAwaitedPeers(BitSet peers) {
    for (TaskQueue queue : queues) {
      queue.addAwaitedPeer(peers);
    }
  }

  String describe() {
    return Signature.describe(context.header);
  }
}
