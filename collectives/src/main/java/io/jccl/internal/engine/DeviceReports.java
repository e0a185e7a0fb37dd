package io.jccl.internal.engine;

import io.jccl.internal.bootstrap.Fault;
import org.jspecify.annotations.Nullable;

/** Does for calls that a kernel runs what the engine does for its own: names, compares, counts. */
public final class DeviceReports {
  private final int rank;
  private final History history;
  private final LinkSource links;
  private @Nullable Meter meter;

  public DeviceReports(int rank, History history, LinkSource links) {
    this.rank = rank;
    this.history = history;
    this.links = links;
  }

  public void setMeter(Meter meter) {
    this.meter = meter;
  }

  public void start() {
    history.setBusy(true);
    if (meter != null) {
      meter.startBatch();
    }
  }

  /** The batch has run, or is on its stream. */
  public void end(Batch batch) {
    history.setBusy(false);
    for (int i = 0; meter != null && i < batch.calls.size(); i++) {
      meter.end(batch.calls.get(i));
    }
    for (int i = 0; meter != null && i < batch.messages.size(); i++) {
      meter.end(batch.messages.get(i));
    }
  }

  public Fault mismatch(long[] mine, int peer, long[] theirs) {
    return history.explain(rank, new MismatchException(mine, peer, theirs));
  }

  public String describe(long[] signature) {
    return Signature.isMessage(signature)
        ? "a send or receive of " + Signature.elements(signature)
        : Signature.describe(signature);
  }

  /** Names a call by the first word of its signature. */
  public String describe(long firstWord) {
    long[] call = callOf(firstWord);
    return call == null ? "a call on its GPU" : Signature.describe(call);
  }

  /** Asks a peer whether it agrees on a call, which need not be the latest one on the stream. */
  public void inquire(int peer, long firstWord) {
    long[] call = callOf(firstWord);
    if (call != null) {
      links.inquire(peer, History.inquiry(call));
    }
  }

  private long @Nullable [] callOf(long firstWord) {
    long[] header = {firstWord, 0, 0};
    return Signature.isMessage(header) ? null : history.call(Signature.sequenceOf(header));
  }
}
