package io.jccl.internal.engine;

import io.jccl.internal.failure.CallHistory;
import io.jccl.internal.log.Log;
import io.jccl.internal.settings.Subsystem;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * The progress of the batch that the host's engine is running. Its collectives run one after
 * another. Its messages, which are the sends and receives, run beside them, in order for each peer
 * and direction. A send waits for the collectives that write its data.
 */
final class RunningBatch {
  private final int rank;
  private final LinkSource links;
  private final CallHistory history;
  private final Log log;
  private final boolean logsCalls;

  /** The latest message for each peer and direction. It is used only while a batch starts. */
  private final @Nullable PointToPointCall[] lastMessages;

  private final BitSet awaited = new BitSet();

  private @Nullable CallTimer timer;
  private final CallBatch empty = new CallBatch();
  private CallBatch batch = empty;
  private int nextCall;

  /**
   * The latest collective and its plan stay here after they have ended, so that a repeated call
   * need not store them again. Each store of a reference costs a write barrier of the garbage
   * collector.
   */
  private CollectiveCall call = new CollectiveCall();

  private @Nullable Plan plan;
  private boolean inCall;
  private int messageCount;
  private int firstOpenMessage;

  RunningBatch(int rank, int ranks, LinkSource links, CallHistory history, Log log) {
    this.rank = rank;
    this.links = links;
    this.history = history;
    this.log = log;
    this.logsCalls = log.shows(Subsystem.COLL);
    this.lastMessages = new PointToPointCall[2 * ranks];
  }

  void setTimer(CallTimer timer) {
    this.timer = timer;
  }

  void start(CallBatch next) {
    begin(next);
    if (batch.messages.size() > 0) {
      startMessages();
    }
    startNextCall();
  }

  /** Starts a batch of one collective, which needs no {@link CallBatch}. */
  void start(CollectiveCall only, Plan itsPlan) {
    begin(empty);
    startCall(only, itsPlan);
  }

  private void begin(CallBatch next) {
    history.setBusy(true);
    if (timer != null) {
      timer.startBatch();
    }
    if (batch != next) {
      batch = next;
    }
    nextCall = 0;
    firstOpenMessage = 0;
    messageCount = next.messages.size();
  }

  private void startMessages() {
    for (int i = 0; i < batch.messages.size(); i++) {
      PointToPointCall message = batch.messages.get(i);
      message.previous = lastMessages[directionOf(message)];
      lastMessages[directionOf(message)] = message;
      if (log.shows(Subsystem.P2P) && message.isUserCall()) {
        log.info(Subsystem.P2P, message.describe());
      }
    }
    for (int i = 0; i < batch.messages.size(); i++) {
      lastMessages[directionOf(batch.messages.get(i))] = null;
    }
    batch.pairMessagesToSelf(rank);
    batch.messages.get(0).recordIn(history);
  }

  private static int directionOf(PointToPointCall message) {
    return 2 * message.peer() + (message.sends() ? 1 : 0);
  }

  private void startNextCall() {
    if (nextCall < batch.calls.size()) {
      CollectiveCall next = batch.calls.get(nextCall++);
      startCall(next, next.plan());
    }
  }

  private void startCall(CollectiveCall next, Plan itsPlan) {
    if (call != next || plan != itsPlan) {
      call = next;
      plan = itsPlan;
    }
    inCall = true;
    itsPlan.start(next, history);
    if (logsCalls && !next.isCopy()) {
      log.info(Subsystem.COLL, describe());
    }
  }

  /** Returns the plan of the collective that is running, or null if none is. */
  private @Nullable Plan runningPlan() {
    return inCall ? plan : null;
  }

  void stop() {
    stopCall();
    history.setBusy(false);
  }

  private void stopCall() {
    Plan running = runningPlan();
    if (running != null) {
      running.stop();
      inCall = false;
    }
  }

  /** Does what can be done without waiting, and returns whether that was anything. */
  boolean advance() throws BrokenLinkException {
    boolean advanced = false;
    Plan running = runningPlan();
    if (running != null) {
      advanced = running.advance();
      if (running.isDone()) {
        advanced = true;
        if (timer != null) {
          timer.end(call);
        }
        stopCall();
        startNextCall();
      }
    }
    return (firstOpenMessage < messageCount && advanceMessages()) || advanced;
  }

  private boolean advanceMessages() throws BrokenLinkException {
    boolean advanced = false;
    for (int i = firstOpenMessage; i < messageCount; i++) {
      PointToPointCall message = batch.messages.get(i);
      advanced |= message.mayStart(endedCalls()) && advance(message);
      if (i == firstOpenMessage && message.isDone() && ++firstOpenMessage < messageCount) {
        batch.messages.get(firstOpenMessage).recordIn(history);
      }
    }
    return advanced;
  }

  private int endedCalls() {
    return inCall ? nextCall - 1 : nextCall;
  }

  private boolean advance(PointToPointCall message) throws BrokenLinkException {
    if (message.peer() == rank) {
      // The send completes its receive too.
      PointToPointCall receive = message.ownReceive;
      if (receive != null) {
        message.copyTo(receive);
      }
      return receive != null;
    }
    boolean advanced = message.advance(links);
    if (timer != null && message.isDone()) {
      timer.end(message);
    }
    return advanced;
  }

  /** Reports this much of a wait to the listener, against the peers that are awaited. */
  void waited(long nanos) {
    if (timer != null) {
      timer.waited(awaitedPeers(), nanos);
    }
  }

  boolean isDone() {
    return !inCall && firstOpenMessage == messageCount;
  }

  /** The ranks that the running collective waits for. The set is reused. */
  BitSet peersOfCall() {
    awaited.clear();
    Plan running = runningPlan();
    if (running != null) {
      running.addAwaitedPeers(awaited);
    }
    return awaited;
  }

  BitSet awaitedPeers() {
    BitSet peers = peersOfCall();
    for (int i = firstOpenMessage; i < batch.messages.size(); i++) {
      PointToPointCall message = batch.messages.get(i);
      if (!message.isDone() && message.peer() != rank && endedCalls() >= message.callsBefore) {
        peers.set(message.peer());
      }
    }
    return peers;
  }

  String describe() {
    Plan running = runningPlan();
    if (running != null && !call.isCopy()) {
      return running.describe();
    }
    boolean hasOpenMessage = firstOpenMessage < batch.messages.size();
    return hasOpenMessage ? batch.messages.get(firstOpenMessage).describe() : "a call";
  }
}
