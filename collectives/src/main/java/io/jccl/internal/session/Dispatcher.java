package io.jccl.internal.session;

import io.jccl.ElementType;
import io.jccl.JcclException.Reason;
import io.jccl.ReduceOp;
import io.jccl.internal.engine.CallBatch;
import io.jccl.internal.engine.CallTimer;
import io.jccl.internal.engine.CollectiveCall;
import io.jccl.internal.engine.GroupOrder;
import io.jccl.internal.engine.HostEngine;
import io.jccl.internal.engine.Plan;
import io.jccl.internal.engine.PointToPointCall;
import io.jccl.internal.engine.Workspace;
import io.jccl.internal.failure.Fault;
import io.jccl.internal.gpu.GpuSession;
import io.jccl.internal.membership.ArrayReducer;
import io.jccl.internal.membership.Membership;
import io.jccl.internal.memory.Region;
import io.jccl.internal.planning.PlanCache;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.trace.Trace;
import io.jccl.internal.tuner.Choice;
import io.jccl.internal.tuner.CostParameters;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Puts a rank's calls in order, and hands each to the host's engine or the GPU's. A call runs at
 * once, or is recorded until the end of its group, or goes to the background.
 *
 * <p>To make a collective, the caller gets a reused call object from {@link #enterCall}, fills it
 * in, passes it to {@link #submit}, and calls {@link #leaveCall} whatever happens. A
 * <em>message</em>, which is a send or a receive, is made likewise with {@link #enterMessage},
 * {@link #submitMessage} and {@link #leaveMessage}.
 */
public final class Dispatcher implements ArrayReducer {
  private final Membership membership;
  private final HostEngine engine;
  private final GpuSession gpu;
  private final AsyncRunner background;
  private final GroupOrder groupOrder;
  private final Trace trace;

  /** This lock is held for a whole call or group, so that closing cannot unmap memory in use. */
  private final CallLock inUse = new CallLock();

  private final AtomicInteger closers = new AtomicInteger();
  private final long[] scalar = new long[1];
  private PlanCache plans;
  private CallBatch batch = new CallBatch();

  /**
   * The open calls of the latest calling thread. Keeping them spares each call a thread-local
   * look-up.
   */
  private OpenCalls openCalls = OpenCalls.ofThisThread();

  private @Nullable CallTimer timer;
  private boolean lastWasBarrier;
  private boolean recording;
  private boolean closed;
  private volatile @Nullable Choice lastChoice;

  Dispatcher(Membership membership, HostEngine engine, GpuSession gpu, Workspace workspace) {
    this.gpu = gpu;
    this.membership = membership;
    this.engine = engine;
    CostParameters costs = CostParameters.DEFAULT;
    this.plans =
        new PlanCache(membership, costs, costs, Optional.empty(), workspace, /* advises= */ false);
    this.groupOrder = new GroupOrder(workspace, gpu::allocate);
    this.background = new AsyncRunner(membership, this::run);
    this.trace = new Trace(membership.log(), membership.rank());
  }

  public Trace trace() {
    return trace;
  }

  /**
   * Replaces the plans that JCCL's own first calls used by ones that follow the measured costs. All
   * ranks must do so between the same two calls.
   */
  void replacePlans(PlanCache tuned) {
    plans = tuned;
    lastChoice = null;
  }

  void setTimer(CallTimer listening) {
    timer = listening;
    lastChoice = null;
  }

  private void enter() {
    if (!inUse.tryLock()) {
      throw misuse(
          "another thread is in a call on this communicator; calls need one order on all ranks");
    }
    if (closed) {
      inUse.unlock();
      throw misuse("the communicator is closed");
    }
    if (!openCalls.belongsToThisThread()) {
      openCalls = OpenCalls.ofThisThread();
    }
  }

  private IllegalStateException misuse(String message) {
    return membership.log().refusal(new IllegalStateException(message));
  }

  public CollectiveCall enterCall() {
    enter();
    return batch.calls.spare();
  }

  @SuppressWarnings("ReferenceEquality") // The comparison only spares a volatile write.
  public void submit(CollectiveCall call) {
    PlanCache.Entry entry = call.isOnDevice() ? gpu.entryFor(call) : plans.entryFor(call);
    openCalls.awaitTurn(call.input(), false, this);
    openCalls.awaitTurn(call.output(), true, this);
    if (recording) {
      refuseFor(groupOrder.obstacleToCall(batch));
      groupOrder.prepareCall(batch, entry.plan());
    }
    if (call.operator() == Operator.ALL_TO_ALL_V && entry.choice().relays()) {
      gatherCountsBefore(call);
    }
    // A barrier runs as a small AllReduce, and may have the same choice.
    if (lastChoice != entry.choice() || lastWasBarrier != call.isBarrier()) {
      lastChoice = entry.choice();
      lastWasBarrier = call.isBarrier();
      if (timer != null) {
        timer.announce(call, entry.choice().describe());
      }
    }
    trace.add(call);
    if (recording || batch.calls.size() > 0 || call.isOnDevice()) {
      batch.addCall(entry.plan());
      runUnlessRecording(null);
    } else {
      runAlone(call, entry.plan());
    }
  }

  /** Runs a blocking call on host memory, which needs none of a batch's bookkeeping. */
  private void runAlone(CollectiveCall call, Plan plan) {
    trace.start(null);
    trace.dropBatch();
    background.drain();
    engine.run(call, plan);
  }

  /**
   * Puts an AllGather of all ranks' counts before an AlltoAllV, since a rank that relays a share
   * must know its size. For a GPU the AllGather runs at once, because the kernel's program holds
   * the sizes.
   */
  private void gatherCountsBefore(CollectiveCall call) {
    int ranks = membership.roster().size();
    long[] table = call.counts().tableToGather(membership.rank(), ranks);
    long rowBytes = 2L * ranks * Long.BYTES;
    CallBatch own = call.isOnDevice() ? new CallBatch() : batch;
    CollectiveCall gather = own.calls.insertSpare();
    gather.set(Operator.ALL_GATHER, ElementType.INT64, 2L * ranks, null, 0);
    gather.input().holdArray(table, membership.rank() * rowBytes, rowBytes);
    gather.output().holdArray(table, 0, ranks * rowBytes);
    own.addCall(plans.entryFor(gather).plan());
    if (call.isOnDevice()) {
      background.drain();
      engine.run(own);
    }
  }

  public void leaveCall() {
    if (recording) {
      batch.calls.spare().drop();
    } else {
      batch.calls.spare().dropUnlessSmall();
    }
    inUse.unlock();
  }

  /** Takes the bare array, with no {@code Buffer} around it, so that the call allocates nothing. */
  @Override
  public void allReduceArray(Object array, ElementType type, long count, ReduceOp op) {
    CollectiveCall call = enterCall();
    try {
      call.set(Operator.ALL_REDUCE, type, count, Objects.requireNonNull(op, "op"), 0);
      call.input().holdArray(array, 0, count * type.bytes());
      call.output().holdArray(array, 0, count * type.bytes());
      submit(call);
    } finally {
      leaveCall();
    }
  }

  /** All-reduces the bits of one 8-byte element, and allocates nothing. */
  public long allReduceScalar(long bits, ElementType type, ReduceOp op) {
    requireUngrouped("allReduce of a scalar");
    enter();
    try {
      scalar[0] = bits;
      allReduceArray(scalar, type, 1, op);
      return scalar[0];
    } finally {
      inUse.unlock();
    }
  }

  public PointToPointCall enterMessage() {
    enter();
    return batch.messages.spare();
  }

  public void submitMessage() {
    PointToPointCall message = batch.messages.spare();
    if (message.region().isOnDevice()) {
      gpu.check(message.region(), "the buffer of ", "a send or receive");
    }
    openCalls.awaitTurn(message.region(), !message.sends(), this);
    refuseFor(groupOrder.obstacleToMessage(batch));
    trace.add(message);
    groupOrder.prepareMessage(batch);
    batch.messages.add();
    runUnlessRecording(null);
  }

  public void leaveMessage() {
    batch.messages.spare().region().drop();
    inUse.unlock();
  }

  private void runUnlessRecording(@Nullable String heading) {
    if (!recording) {
      try {
        refuseFor(batch.obstacleAmongMessagesToSelf(membership.rank()));
        trace.start(heading);
        background.drain();
        run(batch);
      } finally {
        dropBatch();
      }
    }
  }

  private void run(CallBatch ready) {
    if (ready.countOnDevice() == 0) {
      engine.run(ready);
    } else {
      gpu.engine().run(ready);
    }
    CallBatch followUp = ready.followUp();
    if (followUp != null) {
      run(followUp);
    }
  }

  public void enqueue(long stream, Runnable calls) {
    requireUngrouped("enqueue");
    enter();
    try {
      gpu.engine().checkStream(stream);
      record(calls);
      if (batch.countOnDevice() < batch.size()) {
        throw refusal("only calls on device memory can go on a stream");
      }
      trace.start("group");
      background.drain();
      for (CallBatch next = batch; next != null; next = next.followUp()) {
        gpu.engine().enqueue(next, stream);
      }
    } finally {
      dropBatch();
      inUse.unlock();
    }
  }

  public void synchronize(long stream) {
    requireUngrouped("synchronize");
    enter();
    try {
      background.drain();
      gpu.engine().synchronize(stream);
    } finally {
      inUse.unlock();
    }
  }

  private IllegalArgumentException refusal(String message) {
    return membership.log().refusal(new IllegalArgumentException(message));
  }

  private void refuseFor(@Nullable String obstacle) {
    if (obstacle != null) {
      throw refusal(obstacle);
    }
  }

  /**
   * Waits for the calls in the background that conflict with a use of this memory, and refuses the
   * use if a call that this thread has only recorded conflicts. Returns whether the thread may
   * still have open calls here.
   */
  boolean awaitCallsOn(Region region, boolean writes) {
    boolean records = isRecordingOnThisThread();
    if (records && batch.conflictsWith(region, writes)) {
      throw misuse(
          "this would use memory before an earlier call on it has run, since the body of group, async"
              + " or enqueue only records its calls; move it after the body");
    }
    boolean runs = background.holdsMemory();
    if (runs) {
      background.awaitBatchesOn(region, writes);
    }
    return records || runs;
  }

  private boolean isRecordingOnThisThread() {
    return inUse.isHeldByCurrentThread() && recording;
  }

  private void dropBatch() {
    batch.drop();
    trace.dropBatch();
  }

  public void group(Runnable calls) {
    enter();
    try {
      record(calls);
      runUnlessRecording("group");
    } finally {
      inUse.unlock();
    }
  }

  public PendingBatch async(Runnable calls) {
    requireUngrouped("async");
    enter();
    try {
      record(calls);
      trace.start("async");
      trace.dropBatch();
      CallBatch recorded = batch;
      batch = new CallBatch();
      return background.submit(recorded);
    } finally {
      inUse.unlock();
    }
  }

  /**
   * Runs the body of a group, whose calls only join the batch. If the outermost body throws, none
   * runs.
   */
  private void record(Runnable calls) {
    if (recording) {
      calls.run();
      return;
    }
    recording = true;
    batch.calls.spare().drop();
    openCalls.add(this);
    try {
      calls.run();
      refuseFor(batch.obstacleAmongMessagesToSelf(membership.rank()));
      if (batch.countOnDevice() > 0 && batch.countOnDevice() < batch.size()) {
        throw refusal("a group cannot mix calls on host memory with calls on device memory");
      }
      if (closed) {
        throw misuse("the communicator was closed inside a group");
      }
    } catch (Throwable e) {
      dropBatch();
      throw e;
    } finally {
      recording = false;
    }
  }

  /** Refuses a call that cannot be put off, such as one that returns its result, inside a group. */
  public void requireUngrouped(String call) {
    if (isRecordingOnThisThread()) {
      throw misuse(call + " cannot be called inside group or async");
    }
  }

  public List<String> lastAlgorithms() {
    Choice choice = lastChoice;
    return choice == null ? List.of() : choice.algorithms();
  }

  /** Waits for all calls to end. The caller makes sure that no more are made. */
  void awaitCalls() {
    inUse.lock();
    try {
      background.drain();
    } finally {
      inUse.unlock();
    }
  }

  /**
   * Fails any call in progress, and refuses later ones. Returns false if this was closed already.
   */
  boolean close() {
    trace.close();
    Fault failure =
        Fault.of(
            Reason.ABORTED,
            membership.rank(),
            "rank " + membership.rank() + " closed its communicator during a call");
    // If two threads close at once, the second must not mistake the first one's lock for a call.
    boolean first = closers.getAndIncrement() == 0;
    if (!inUse.tryLock()) {
      if (first) {
        membership.health().fail(failure, null);
      }
      inUse.lock();
    }
    try {
      if (background.isBusy() || gpu.isBusy()) {
        membership.health().fail(failure, null);
      }
      background.close();
      batch.calls.spare().drop();
      OpenCalls.ofThisThread().remove(this);
      boolean wasOpen = !closed;
      closed = true;
      return wasOpen;
    } finally {
      inUse.unlock();
    }
  }
}
