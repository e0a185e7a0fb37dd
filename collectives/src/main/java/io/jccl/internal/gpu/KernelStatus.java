package io.jccl.internal.gpu;

import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.internal.failure.Fault;
import io.jccl.internal.gpu.driver.DeviceException;
import io.jccl.internal.memory.Allocation;
import org.jspecify.annotations.Nullable;

/**
 * The pinned memory through which a rank and its kernels tell each other of progress and failure.
 * It is struct Status of program.h. Thread-safe.
 */
final class KernelStatus {
  // These index the struct's words. From WAITS on, there is a struct Wait for each peer.
  private static final int ABORT = 0;
  private static final int ENDED_TICKET = 1;
  private static final int MOVED = 2;
  private static final int FAILURE = 3;
  private static final int PEER = 4;
  private static final int MINE = 5;
  private static final int THEIRS = 8;
  private static final int WAITS = 16;
  private static final int WORDS_OF_WAIT = 2;

  /** These are the values of enum Failure in program.h, in its order. */
  enum Failure {
    NONE,
    ABORTED,
    MISMATCH,
    TIMEOUT,
    REVOKED,
    OVERLAP
  }

  private static final Failure[] FAILURES = Failure.values();

  private final HostServices host;
  private final PinnedWords words;

  KernelStatus(HostServices host, Allocation pinned) {
    this.host = host;
    this.words = new PinnedWords(pinned);
  }

  static long bytesFor(int ranks) {
    return (long) (WAITS + WORDS_OF_WAIT * ranks) * Long.BYTES;
  }

  long address() {
    return words.address;
  }

  /** Ends every wait in this rank's kernels, now and later. */
  void abort() {
    words.set(ABORT, 1);
  }

  /** Whether the launch with this ticket, and so every earlier one, has ended. */
  boolean hasEnded(long ticket) {
    return words.get(ENDED_TICKET) >= ticket;
  }

  /** Returns and clears whether a kernel made any progress before it left the GPU early. */
  boolean takeMoved() {
    return words.take(MOVED) != 0;
  }

  /**
   * Returns and clears the first word of the signature of a call that has waited long for the peer,
   * or 0 if there is none.
   */
  long takeAwaited(int peer) {
    return words.take(WAITS + WORDS_OF_WAIT * peer);
  }

  /** Returns and clears how long that call had been without progress when it last reported. */
  long takeAwaitedNanos(int peer) {
    return words.take(WAITS + WORDS_OF_WAIT * peer + 1);
  }

  Failure failure() {
    return FAILURES[(int) words.get(FAILURE)];
  }

  /** Fails the communicator for what was thrown on the host, and returns that as a fault. */
  Fault fail(Throwable cause) {
    Fault fault;
    if (cause instanceof DeviceException) {
      fault = Fault.aborted(host.rank(), cause.getMessage());
    } else {
      fault =
          cause instanceof JcclException known
              ? Fault.of(known)
              : Fault.aborted(host.rank(), cause);
    }
    host.health().fail(fault, cause);
    abort();
    return fault;
  }

  /**
   * Fails the communicator if a kernel has failed, and aborts the kernels if the communicator has.
   */
  void exchangeFailures() {
    Fault fault = host.health().failure().isEmpty() ? fault() : null;
    if (fault != null) {
      host.health().fail(fault, null);
    }
    if (host.health().failure().isPresent()) {
      abort();
    }
  }

  private @Nullable Fault fault() {
    Failure failure = failure();
    int peer = (int) words.get(PEER);
    int rank = host.rank();
    return switch (failure) {
      case NONE, ABORTED -> null;
      case MISMATCH -> host.reporter().mismatch(signatureAt(MINE), peer, signatureAt(THEIRS));
      case TIMEOUT -> timedOut(peer);
      case REVOKED -> {
        host.health().awaitExplanation(() -> false);
        String text = "rank %s failed while rank %s read its buffer";
        yield Fault.of(Reason.ABORTED, peer, text.formatted(peer, rank));
      }
      case OVERLAP -> {
        String text =
            "rank %s ran two calls at once on its GPU: order each launch of a graph after the"
                + " communicator's earlier calls, and before its later ones";
        yield Fault.of(Reason.ABORTED, rank, text.formatted(rank));
      }
    };
  }

  private Fault timedOut(int peer) {
    boolean forPeer = words.get(MINE) != 0;
    String call = forPeer ? host.reporter().describe(signatureAt(MINE)) : "a call";
    String awaited = forPeer ? "rank " + peer : "other kernels to make room on its GPU";
    return host.timeouts().timedOut(host.rank(), call, awaited);
  }

  private long[] signatureAt(int index) {
    return new long[] {words.get(index), words.get(index + 1), words.get(index + 2)};
  }
}
