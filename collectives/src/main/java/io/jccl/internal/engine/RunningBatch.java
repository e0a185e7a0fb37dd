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

  /** The latest message for each peer and direction. It is used only while a batch starts. */
  private final @Nullable PointToPointCall[] lastMessages;

  private final BitSet awaited = new BitSet();

  private @Nullable CallTimer timer;
  private CallBatch batch = new CallBatch();
  private int nextCall;
  private @Nullable Plan plan;
  private int firstOpenMessage;

  RunningBatch(int rank, int ranks, LinkSource links, CallHistory history, Log log) {
    this.rank = rank;
    this.links = links;
    this.history = history;
    this.log = log;
    this.lastMessages = new PointToPointCall[2 * ranks];
  }

  void setTimer(CallTimer timer) {
    this.timer = timer;
  }

  void start(CallBatch next) {
    history.setBusy(true);
    if (timer != null) {
      timer.startBatch();
    }
    batch = next;
    nextCall = 0;
    firstOpenMessage = 0;
    if (batch.messages.size() > 0) {
      startMessages();
    }
    startNextCall();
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
    stopCall();
    if (nextCall < batch.calls.size()) {
      CollectiveCall call = batch.calls.get(nextCall++);
      Plan next = call.plan();
      plan = next;
      next.start(call, history);
      if (log.shows(Subsystem.COLL) && !call.isCopy()) {
        log.info(Subsystem.COLL, describe());
      }
    }
  }

  void stop() {
    stopCall();
    history.setBusy(false);
  }

  private void stopCall() {
    if (plan != null) {
      plan.stop();
      plan = null;
    }
  }

  /** Does what can be done without waiting, and returns whether that was anything. */
  boolean advance() throws BrokenLinkException {
    boolean advanced = false;
    Plan running = plan;
    if (running != null) {
      advanced = running.advance();
      if (running.isDone()) {
        advanced = true;
        if (timer != null) {
          timer.end(batch.calls.get(nextCall - 1));
        }
        startNextCall();
      }
    }
    for (int i = firstOpenMessage; i < batch.messages.size(); i++) {
      PointToPointCall message = batch.messages.get(i);
      advanced |= message.mayStart(endedCalls()) && advance(message);
      if (i == firstOpenMessage && message.isDone() && ++firstOpenMessage < batch.messages.size()) {
        batch.messages.get(firstOpenMessage).recordIn(history);
      }
    }
    return advanced;
  }

  private int endedCalls() {
    return plan == null ? nextCall : nextCall - 1;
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
    return plan == null && firstOpenMessage == batch.messages.size();
  }

  /** The ranks that the running collective waits for. The set is reused. */
  BitSet peersOfCall() {
    awaited.clear();
    if (plan != null) {
      plan.addAwaitedPeers(awaited);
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
    if (plan != null && !batch.calls.get(nextCall - 1).isCopy()) {
      return plan.describe();
    }
    boolean hasOpenMessage = firstOpenMessage < batch.messages.size();
    return hasOpenMessage ? batch.messages.get(firstOpenMessage).describe() : "a call";
  }
}
