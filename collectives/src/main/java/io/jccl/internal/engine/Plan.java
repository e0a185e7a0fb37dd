package io.jccl.internal.engine;

import io.jccl.internal.schedule.Dataflow;
import io.jccl.internal.schedule.Op;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Partition;
import io.jccl.internal.schedule.Place;
import io.jccl.internal.schedule.Schedule;
import io.jccl.internal.settings.Protocol;
import io.jccl.internal.tuner.Wiring;
import io.jccl.spi.Span;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A schedule made ready to run, again and again, with all its state allocated beforehand. */
public final class Plan {
  private static final long UNBOUND = -1;

  private final Frame frame;
  private final Task[] tasks;
  private final TaskQueue[] queues;
  private final Span[] sourceSpans;
  private final int scratchSlots;
  private final Schedule schedule;
  private final boolean readsInput;
  private @Nullable DevicePlan onDevice;
  private long boundCount = UNBOUND;
  private int boundWidth;
  private boolean done;

  public Plan(Schedule schedule, Wiring wiring, Workspace workspace) {
    this.schedule = schedule;
    readsInput = schedule.input().count() > 0;
    frame = new Frame(workspace, schedule.rank(), schedule.ranks(), wiring.channels());
    scratchSlots = schedule.scratchSlots() * wiring.channels();
    int mostSources = schedule.ops().stream().mapToInt(op -> op.sources().size()).max().orElse(0);
    sourceSpans = Stream.generate(Span::new).limit(mostSources).toArray(Span[]::new);
    Dataflow dataflow = new Dataflow(schedule);
    List<Channel> channels =
        IntStream.range(0, wiring.channels())
            .mapToObj(
                index ->
                    new Channel(frame, schedule, dataflow, index, wiring.protocol(), sourceSpans))
            .toList();
    tasks = channels.stream().flatMap(Channel::tasks).toArray(Task[]::new);
    queues =
        channels.stream()
            .flatMap(Channel::queues)
            .sorted(Comparator.comparing(queue -> !(queue instanceof SendQueue)))
            .toArray(TaskQueue[]::new);
  }

  /** The plan that copies a call's input to its output, on the host or on a GPU. */
  static Plan copying(Workspace workspace) {
    Op copy = new Op(0, 0, Place.User.OUTPUT, List.of(Place.User.INPUT));
    Schedule alone = new Schedule(Operator.BROADCAST, 0, 1, 0, Partition.even(1, 1), List.of(copy));
    Plan plan = new Plan(alone, new Wiring(Protocol.SIMPLE, 1), workspace);
    plan.prepareForDevice(false);
    return plan;
  }

  /** False where only the root has an input, and this is another rank. */
  boolean readsInput() {
    return readsInput;
  }

  /** Before a call on device memory takes it. */
  public void prepareForDevice(boolean usesCollNet) {
    if (onDevice == null) {
      onDevice = new DevicePlan(schedule, frame.workspace, usesCollNet);
    }
  }

  DevicePlan onDevice() {
    return Objects.requireNonNull(onDevice);
  }

  void start(Call call, History history) {
    if (!call.isCopy()) {
      history.record(call, frame.header);
    }
    frame.input.pointInto(call.input().span(), 0, call.input().span().bytes());
    frame.output.pointInto(call.output().span(), 0, call.output().span().bytes());
    frame.type = call.type();
    frame.fold = call.fold(frame.ranks);
    long count = call.counts().areEven() ? call.counts().digest(call.operator()) : UNBOUND;
    if (count == UNBOUND || count != boundCount || call.type().bytes() != boundWidth) {
      bind(call);
      boundCount = count;
      boundWidth = call.type().bytes();
    }
    frame.scratchAddress = frame.workspace.scratch(scratchSlots * frame.scratchSlotBytes);
    for (Task task : tasks) {
      task.doneBytes = 0;
    }
    for (TaskQueue queue : queues) {
      queue.rewind();
    }
    done = false;
  }

  private void bind(Call call) {
    call.counts().takeGathered(frame.ranks);
    long longestBytes = 0;
    for (Task task : tasks) {
      task.bind(call);
      longestBytes = Math.max(longestBytes, task.bytes);
    }
    for (TaskQueue queue : queues) {
      queue.measure();
    }
    frame.scratchSlotBytes = Math.min(2 * frame.pieceBytes, (longestBytes + 63) & -64);
  }

  /** Forgets the call's arrays, which a cached plan must not keep from the collector. */
  void stop() {
    frame.input.pointAt(0, 0);
    frame.output.pointAt(0, 0);
    for (Span span : sourceSpans) {
      span.pointAt(0, 0);
    }
    for (TaskQueue queue : queues) {
      queue.span.pointAt(0, 0);
    }
  }

  /** Does what can be done without waiting, and returns whether that was anything. */
  boolean advance() throws BrokenLinkException {
    boolean advanced = false;
    boolean allDone = true;
    for (TaskQueue queue : queues) {
      if (!queue.isDone()) {
        advanced |= queue.advance();
        allDone &= queue.isDone();
      }
    }
    done = allDone;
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
    return Signature.describe(frame.header);
  }
}
