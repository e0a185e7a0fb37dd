package io.jccl.internal.membership;

import io.jccl.internal.bootstrap.ControlPlane;
import io.jccl.internal.bootstrap.RankStatuses;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A rank's part in spreading {@link RankStatuses}s: it adds its answer, and passes on what is new.
 */
public final class StatusGossip {
  private static final long RETRY_MILLIS = 20;

  /** Called under the lock of the roll calls, so nothing here may block. */
  interface Witness {
    /** The roll with this rank's answer, or unchanged if it cannot answer yet. */
    RankStatuses answer(RankStatuses roll, boolean isAsker);

    void onChange(RankStatuses roll);
  }

  private static final class Entry {
    final CompletableFuture<Void> complete = new CompletableFuture<>();
    RankStatuses roll;
    boolean retrying;

    Entry(RankStatuses.Key key) {
      roll = key.blank();
    }
  }

  private final int rank;
  private final int ranks;
  private final Witness witness;
  private final Map<RankStatuses.Key, Entry> entries = new HashMap<>();
  private final BitSet gone = new BitSet();
  private @Nullable ControlPlane controlPlane;
  private boolean closed;

  StatusGossip(int rank, int ranks, Witness witness) {
    this.rank = rank;
    this.ranks = ranks;
    this.witness = witness;
  }

  /** Ranks that joined sooner may have called a roll already. */
  synchronized void start(ControlPlane joined) {
    controlPlane = joined;
    entries.values().forEach(entry -> joined.gossip(entry.roll));
  }

  /** Puts a question to all ranks, unless it is going round. Completes when all have answered. */
  synchronized CompletableFuture<Void> ask(RankStatuses.Key key) {
    return update(key.blank(), true).complete.copy();
  }

  synchronized void hear(RankStatuses roll) {
    update(roll, false);
  }

  synchronized void markGone(int peer) {
    gone.set(peer);
    List.copyOf(entries.keySet()).forEach(key -> hear(key.blank()));
  }

  /** What is known of the answers by now. */
  synchronized RankStatuses roll(RankStatuses.Key key) {
    Entry entry = entries.get(key);
    return entry == null ? key.blank() : entry.roll;
  }

  private Entry update(RankStatuses heard, boolean isAsker) {
    Entry entry = entries.computeIfAbsent(heard.key(), Entry::new);
    RankStatuses roll = entry.roll.merge(heard).withGone(gone);
    if (!roll.answered().get(rank)) {
      roll = witness.answer(roll, isAsker);
    }
    if (!roll.answered().get(rank)) {
      retryLater(entry);
    }
    if (!roll.equals(entry.roll)) {
      entry.roll = roll;
      if (controlPlane != null) {
        controlPlane.gossip(roll);
      }
      witness.onChange(roll);
    }
    if (entry.roll.isComplete(ranks)) {
      entry.complete.complete(null);
    }
    return entry;
  }

  /** Polling spares the call path a check for open questions. */
  private void retryLater(Entry entry) {
    if (!entry.retrying && !closed) {
      entry.retrying = true;
      CompletableFuture.delayedExecutor(RETRY_MILLIS, TimeUnit.MILLISECONDS, Runnable::run)
          .execute(() -> retry(entry));
    }
  }

  private synchronized void retry(Entry entry) {
    entry.retrying = false;
    hear(entry.roll);
  }

  /** Gives the answers that are due, and no later ones. */
  public synchronized void close() {
    closed = true;
    List.copyOf(entries.keySet()).forEach(key -> hear(key.blank()));
  }
}
