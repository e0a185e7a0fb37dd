package io.jccl.internal.runtime;

import io.jccl.ElementType;
import io.jccl.ReduceOp;
import io.jccl.internal.engine.Batch;
import io.jccl.internal.engine.Call;
import io.jccl.internal.engine.Engine;
import io.jccl.internal.engine.Message;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.tuner.Choice;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Gives a rank's calls their order: each runs at once, or is recorded for the end of its group, or
 * goes to the background. A call is {@code enter}ed, filled in, {@code submit}ted and always left.
 */
public final class Dispatcher {
  private final Peers peers;
  private final Engine engine;
  private final Background background;

  /** Held for a whole call or group, so that closing cannot unmap what a kernel is reading. */
  private final ReentrantLock inUse = new ReentrantLock();

  private Plans plans;
  private Batch batch = new Batch();
  private boolean recording;
  private boolean closed;
  private volatile @Nullable Choice lastChoice;

  Dispatcher(Peers peers, Engine engine, Plans plans) {
    this.peers = peers;
    this.engine = engine;
    this.plans = plans;
    this.background = new Background(peers.rank(), engine, peers.health());
  }

  /** Between calls, and on all ranks at the same point. */
  void replacePlans(Plans tuned) {
    plans = tuned;
    lastChoice = null;
  }

  private void enter() {
    if (!inUse.tryLock()) {
      throw new IllegalStateException(
          "another thread is in a call on this communicator; calls need one order on all ranks");
    }
    if (closed) {
      inUse.unlock();
      throw new IllegalStateException("the communicator is closed");
    }
  }

  public Call enterCall() {
    enter();
    return batch.spareCall();
  }

  public void submit(Call call) {
    Plans.Entry entry = plans.entryFor(call);
    if (call.operator() == Operator.ALL_TO_ALL_V && entry.choice().relays()) {
      gatherCountsBefore(call);
    }
    if (lastChoice != entry.choice()) {
      lastChoice = entry.choice();
    }
    batch.addCall(entry.plan());
    runUnlessRecording();
  }

  /** A rank that relays a share must know its size. */
  private void gatherCountsBefore(Call call) {
    int ranks = peers.roster().size();
    long[] table = call.counts().tableToGather(peers.rank(), ranks);
    long rowBytes = 2L * ranks * Long.BYTES;
    Call gather = batch.callBeforeSpare();
    gather.set(Operator.ALL_GATHER, ElementType.INT64, 2L * ranks, null, 0);
    gather.input().holdArray(table, peers.rank() * rowBytes, rowBytes);
    gather.output().holdArray(table, 0, ranks * rowBytes);
    batch.addCall(plans.entryFor(gather).plan());
  }

  public void leaveCall() {
    batch.spareCall().drop();
    inUse.unlock();
  }

  /** Wraps nothing, so that these calls too allocate nothing. */
  public void allReduceArray(Object array, ElementType type, long count, ReduceOp op) {
    Call call = enterCall();
    try {
      call.set(Operator.ALL_REDUCE, type, count, Objects.requireNonNull(op, "op"), 0);
      call.input().holdArray(array, 0, count * type.bytes());
      call.output().holdArray(array, 0, count * type.bytes());
      submit(call);
    } finally {
      leaveCall();
    }
  }

  public Message enterMessage() {
    enter();
    return batch.spareMessage();
  }

  public void submitMessage() {
    batch.addMessage();
    runUnlessRecording();
  }

  public void leaveMessage() {
    batch.spareMessage().region().drop();
    inUse.unlock();
  }

  private void runUnlessRecording() {
    if (!recording) {
      try {
        batch.checkMessagesToSelf(peers.rank());
        background.drain();
        engine.run(batch);
      } finally {
        batch.drop();
      }
    }
  }

  public void group(Runnable calls) {
    enter();
    try {
      record(calls);
      runUnlessRecording();
    } finally {
      inUse.unlock();
    }
  }

  public Pending async(Runnable calls) {
    requireUngrouped("async");
    enter();
    try {
      record(calls);
      Batch recorded = batch;
      batch = new Batch();
      return background.submit(recorded);
    } finally {
      inUse.unlock();
    }
  }

  /** If the outermost group throws, none of its calls runs. */
  private void record(Runnable calls) {
    if (recording) {
      calls.run();
      return;
    }
    recording = true;
    try {
      calls.run();
      batch.checkMessagesToSelf(peers.rank());
      if (closed) {
        throw new IllegalStateException("the communicator was closed inside a group");
      }
    } catch (Throwable e) {
      batch.drop();
      throw e;
    } finally {
      recording = false;
    }
  }

  /** For calls that return their result, and so cannot be put off. */
  public void requireUngrouped(String call) {
    if (inUse.isHeldByCurrentThread() && recording) {
      throw new IllegalStateException(call + " cannot be called inside group or async");
    }
  }

  public List<String> lastAlgorithms() {
    Choice choice = lastChoice;
    return choice == null ? List.of() : choice.algorithms();
  }

  /** Ends any call in progress by failing it, and refuses later ones. False if closed already. */
  boolean close() {
    String failure = "rank " + peers.rank() + " closed its communicator during a call";
    if (!inUse.tryLock()) {
      peers.health().fail(failure, null);
      inUse.lock();
    }
    try {
      if (background.isBusy()) {
        peers.health().fail(failure, null);
      }
      background.close();
      boolean wasOpen = !closed;
      closed = true;
      return wasOpen;
    } finally {
      inUse.unlock();
    }
  }
}
