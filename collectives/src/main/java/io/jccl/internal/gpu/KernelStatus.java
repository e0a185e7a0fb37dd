package io.jccl.internal.gpu;

import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.internal.failure.Fault;
import io.jccl.internal.failure.Timeouts;
import io.jccl.internal.gpu.driver.DeviceException;
import io.jccl.internal.memory.Allocation;
import java.util.Optional;

/** What a rank and its kernels tell each other: the Status of program.h. Thread-safe. */
final class KernelStatus {
  private static final int ABORT = 0;
  private static final int ENDED_TICKET = 1;
  private static final int MOVED = 2;
  private static final int FAILURE = 3;
  private static final int PEER = 4;
  private static final int MINE = 5;
  private static final int THEIRS = 8;
  private static final int AWAITED = 16;

  enum Failure {
    NONE,
    ABORTED,
    MISMATCH,
    TIMEOUT,
    RECALLED,
    OVERLAP
  }

  private static final Failure[] FAILURES = Failure.values();

  private final HostServices rank;
  private final PinnedWords words;

  KernelStatus(HostServices rank, Allocation pinned) {
    this.rank = rank;
    this.words = new PinnedWords(pinned);
  }

  static long bytesFor(int ranks) {
    return (long) (AWAITED + ranks) * Long.BYTES;
  }

  long address() {
    return words.address;
  }

  /** Ends every wait in this rank's kernels, now and later. */
  void abort() {
    words.set(ABORT, 1);
  }

  boolean hasEnded(long ticket) {
    return words.get(ENDED_TICKET) >= ticket;
  }

  /** Whether a kernel that paused had done anything. */
  boolean takeMoved() {
    return words.take(MOVED) != 0;
  }

  /** The first word of a call that has long waited for the peer since the last look, or 0. */
  long takeAwaited(int peer) {
    return words.take(AWAITED + peer);
  }

  Failure failure() {
    return FAILURES[(int) words.get(FAILURE)];
  }

  /** Fails the communicator for what was thrown on the host, and returns that as a fault. */
  Fault fail(Throwable cause) {
    String who = "rank %s failed: ".formatted(rank.number());
    Fault fault =
        cause instanceof JcclException known && !(cause instanceof DeviceException)
            ? Fault.of(known.reason(), known.rank().orElse(Fault.UNKNOWN), "" + known.getMessage())
            : Fault.of(
                Reason.ABORTED,
                rank.number(),
                who + (cause instanceof DeviceException ? cause.getMessage() : cause));
    rank.health().fail(fault, cause);
    abort();
    return fault;
  }

  /** Carries a failure either way between the communicator and its kernels. */
  void exchangeFailures() {
    if (rank.health().failure().isEmpty()) {
      fault().ifPresent(fault -> rank.health().fail(fault, null));
    }
    if (rank.health().failure().isPresent()) {
      abort();
    }
  }

  private Optional<Fault> fault() {
    Failure failure = failure();
    int peer = (int) words.get(PEER);
    String who = "rank " + rank.number();
    return switch (failure) {
      case NONE, ABORTED -> Optional.empty();
      case MISMATCH ->
          Optional.of(rank.reports().mismatch(signatureAt(MINE), peer, signatureAt(THEIRS)));
      case TIMEOUT -> Optional.of(Fault.of(Reason.TIMEOUT, who + timedOut(peer)));
      case RECALLED -> {
        rank.health().awaitExplanation(() -> false);
        yield Optional.of(
            Fault.of(
                Reason.ABORTED,
                peer,
                "rank %s failed while %s read its buffer".formatted(peer, who)));
      }
      case OVERLAP ->
          Optional.of(
              Fault.of(
                  Reason.ABORTED,
                  rank.number(),
                  who
                      + " ran two calls at once on its GPU: order each launch of a graph after the"
                      + " communicator's earlier calls, and before its later ones"));
    };
  }

  private String timedOut(int peer) {
    Timeouts timeouts = rank.timeouts();
    boolean forPeer = words.get(MINE) != 0;
    return " timed out in %s: it waited %s s for %s. %s sets the limit"
        .formatted(
            forPeer ? rank.reports().describe(signatureAt(MINE)) : "a call",
            Timeouts.seconds(timeouts.limitNanos()),
            forPeer ? "rank " + peer : "other kernels to make room on its GPU",
            timeouts.setting());
  }

  private long[] signatureAt(int index) {
    return new long[] {words.get(index), words.get(index + 1), words.get(index + 2)};
  }
}
