package io.jccl.internal.gpu;

import io.jccl.internal.engine.CallBatch;
import io.jccl.internal.engine.CallTimer;
import io.jccl.internal.engine.LinkSource;
import io.jccl.internal.failure.CallHistory;
import io.jccl.internal.failure.Fault;
import io.jccl.internal.failure.MismatchException;
import io.jccl.internal.failure.Signature;
import org.jspecify.annotations.Nullable;

/**
 * Does the host's bookkeeping for calls that a kernel runs: it times them, describes them in
 * messages, and compares them with the peers' calls.
 */
final class GpuCallReporter {
  private final int rank;
  private final CallHistory history;
  private final LinkSource links;
  private @Nullable CallTimer timer;

  GpuCallReporter(int rank, CallHistory history, LinkSource links) {
    this.rank = rank;
    this.history = history;
    this.links = links;
  }

  void setTimer(CallTimer timer) {
    this.timer = timer;
  }

  void start() {
    history.setBusy(true);
    if (timer != null) {
      timer.startBatch();
    }
  }

  /** Reports a batch that has run, or that has been put on its stream. */
  void end(CallBatch batch) {
    history.setBusy(false);
    for (int i = 0; timer != null && i < batch.calls.size(); i++) {
      timer.end(batch.calls.get(i));
    }
    for (int i = 0; timer != null && i < batch.messages.size(); i++) {
      timer.end(batch.messages.get(i));
    }
  }

  Fault mismatch(long[] mine, int peer, long[] theirs) {
    return history.explain(rank, new MismatchException(mine, peer, theirs));
  }

  String describe(long[] signature) {
    return Signature.isMessage(signature)
        ? "a send or receive of " + Signature.elements(signature)
        : Signature.describe(signature);
  }

  /** Names a call by the first word of its signature. */
  String describe(long firstWord) {
    long[] call = callOf(firstWord);
    return call == null ? "a call on its GPU" : Signature.describe(call);
  }

  /** Asks a peer whether it agrees on a call, which need not be the latest one on the stream. */
  void inquire(int peer, long firstWord) {
    long[] call = callOf(firstWord);
    if (call != null) {
      links.inquire(peer, CallHistory.inquiry(call));
    }
  }

  private long @Nullable [] callOf(long firstWord) {
    long[] header = {firstWord, 0, 0};
    return Signature.isMessage(header) ? null : history.call(Signature.sequenceOf(header));
  }
}
