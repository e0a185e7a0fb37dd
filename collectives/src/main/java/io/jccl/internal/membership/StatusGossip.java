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
 * One rank's part in the gossip of {@link RankStatuses}. For each question it merges what it
 * receives, adds its own answer, and passes on the result if that is new. Thread-safe.
 */
public final class StatusGossip {
  private static final long RETRY_MILLIS = 20;

  /** Gives this rank's answers. It is called under the gossip's lock, so no method may block. */
  interface Responder {
    /** Returns the statuses with this rank's answer added, or unchanged if it cannot answer yet. */
    RankStatuses answer(RankStatuses statuses, boolean isAsker);

    void onChange(RankStatuses statuses);
  }

  private static final class Entry {
    final CompletableFuture<Void> complete = new CompletableFuture<>();
    RankStatuses statuses;
    boolean retrying;

    Entry(RankStatuses.Key key) {
      statuses = key.blank();
    }
  }

  private final int rank;
  private final int ranks;
  private final Responder responder;
  private final Map<RankStatuses.Key, Entry> entries = new HashMap<>();
  private final BitSet gone = new BitSet();
  private @Nullable ControlPlane controlPlane;
  private boolean closed;

  StatusGossip(int rank, int ranks, Responder responder) {
    this.rank = rank;
    this.ranks = ranks;
    this.responder = responder;
  }

  /** Starts to send. Questions may be waiting already, from ranks that joined sooner. */
  synchronized void start(ControlPlane joined) {
    controlPlane = joined;
    entries.values().forEach(entry -> joined.gossip(entry.statuses));
  }

  /**
   * Puts a question to all ranks, unless it is known already. The future completes when every rank
   * has answered or is gone.
   */
  synchronized CompletableFuture<Void> ask(RankStatuses.Key key) {
    return update(key.blank(), true).complete.copy();
  }

  synchronized void receive(RankStatuses statuses) {
    update(statuses, false);
  }

  synchronized void markGone(int peer) {
    gone.set(peer);
    List.copyOf(entries.keySet()).forEach(key -> receive(key.blank()));
  }

  /** Returns the answers that are known by now. */
  synchronized RankStatuses statuses(RankStatuses.Key key) {
    Entry entry = entries.get(key);
    return entry == null ? key.blank() : entry.statuses;
  }

  private Entry update(RankStatuses heard, boolean isAsker) {
    Entry entry = entries.computeIfAbsent(heard.key(), Entry::new);
    RankStatuses statuses = entry.statuses.merge(heard).withGone(gone);
    if (!statuses.answered().get(rank)) {
      statuses = responder.answer(statuses, isAsker);
    }
    if (!statuses.answered().get(rank)) {
      retryLater(entry);
    }
    if (!statuses.equals(entry.statuses)) {
      entry.statuses = statuses;
      if (controlPlane != null) {
        controlPlane.gossip(statuses);
      }
      responder.onChange(statuses);
    }
    if (entry.statuses.isComplete(ranks)) {
      entry.complete.complete(null);
    }
    return entry;
  }

  /**
   * Schedules another attempt to answer. Retrying on a timer means that collectives need not check
   * for unanswered questions.
   */
  private void retryLater(Entry entry) {
    if (!entry.retrying && !closed) {
      entry.retrying = true;
      CompletableFuture.delayedExecutor(RETRY_MILLIS, TimeUnit.MILLISECONDS, Runnable::run)
          .execute(() -> retry(entry));
    }
  }

  private synchronized void retry(Entry entry) {
    entry.retrying = false;
    receive(entry.statuses);
  }

  /** Gives the answers that this rank can give now, and stops retrying the others. */
  public synchronized void close() {
    closed = true;
    List.copyOf(entries.keySet()).forEach(key -> receive(key.blank()));
  }
}
