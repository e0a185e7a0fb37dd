package io.jccl.transports.ib;

import io.jccl.presets.HostKernels;
import io.jccl.presets.Posix;
import io.jccl.spi.Deadline;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The queue pairs, or RDMA connections, to one peer, and the completion queue on which the adapter
 * reports their finished work requests. The work request id of a receive is {@code ~index} of its
 * queue pair, so a negative id tells a receive from a send. Only one thread at a time may use an
 * instance.
 */
final class QueuePairs implements AutoCloseable {
  /** Hears of the completions that a poll finds. */
  interface Listener {
    /**
     * A write that carries this immediate value has landed here, after all earlier ones of its
     * queue pair.
     */
    default void onArrival(int immediate) {}

    /** The request with this id is done, as are all earlier ones of its queue pair. */
    void onCompletion(int id);
  }

  // These two are values of ibv_wc_status.
  private static final int FLUSHED = 5;
  private static final int RETRIES_EXCEEDED = 12;

  private static final int ETIMEDOUT = 110;

  /** A peer whose address does not resolve for this long counts as out of reach. */
  private static final Duration RESOLVING_TIME = Duration.ofSeconds(10);

  private static final int BATCH = 16;
  private static final int COMPLETION_BYTES = 4 * Integer.BYTES;

  private final ProtectionDomain domain;
  private final Verbs verbs;
  private final int peer;
  private final long[] pairs;
  private final ByteBuffer found =
      ByteBuffer.allocateDirect(BATCH * COMPLETION_BYTES).order(ByteOrder.nativeOrder());
  private final long foundAddress = HostKernels.addressOf(found);
  private long queue;
  private @Nullable String failure;

  /**
   * Makes {@code count} queue pairs. Each has room for {@code sends} work requests at once, and
   * always has {@code receives} posted.
   */
  QueuePairs(ProtectionDomain domain, int peer, int count, int sends, int receives)
      throws IOException {
    this.domain = domain;
    this.verbs = domain.verbs;
    this.peer = peer;
    pairs = new long[count];
    try {
      queue =
          domain.checkPinned(
              verbs.createCompletionQueue(domain.handle, (sends + receives) * count),
              "make a completion queue");
      for (int i = 0; i < count; i++) {
        pairs[i] =
            domain.checkPinned(
                verbs.createPair(domain.handle, queue, domain.port.number(), sends, receives),
                "make a queue pair");
        for (int posted = 0; posted < receives; posted++) {
          Posix.check(verbs.postReceive(pairs[i], ~i), "ibv_post_recv");
        }
      }
    } catch (IOException e) {
      close();
      throw e;
    }
  }

  int count() {
    return pairs.length;
  }

  int[] numbers() {
    return Arrays.stream(pairs).mapToInt(verbs::pairNumber).toArray();
  }

  /**
   * On RoCE the kernel first resolves the peer's address, which times out when many ranks do so at
   * once. The queue pair is then unchanged, so this tries again.
   */
  void connect(PortAddress to, int[] peerNumbers, Deadline deadline) throws IOException {
    long end =
        System.nanoTime() + Math.min(RESOLVING_TIME.toNanos(), deadline.limit().toNanos() / 8);
    int[] path = domain.pathTo(to).fields();
    for (int i = 0; i < pairs.length; i++) {
      int result = verbs.connect(pairs[i], peerNumbers[i], to.gid(), path);
      while (result == -ETIMEDOUT && System.nanoTime() - end < 0) {
        deadline.pause();
        result = verbs.connect(pairs[i], peerNumbers[i], to.gid(), path);
      }
      if (result < 0) {
        throw new IOException(
            "cannot connect %s to rank %s: %s. %s"
                .formatted(domain.port, peer, Posix.errorText(-result), domain.addressAdvice()));
      }
    }
  }

  /** Asks the adapter for the attributes that a queue pair has. */
  PathAttributes query(int pair) throws IOException {
    int[] fields = new int[PathAttributes.FIELDS];
    Posix.check(verbs.queryPath(pairs[pair], fields), "ibv_query_qp");
    return PathAttributes.of(fields);
  }

  /**
   * Posts a work request, whose id must not be negative. If the adapter refuses it, {@link
   * #throwIfFailed} says so.
   */
  void post(
      int pair,
      int opcode,
      int id,
      long local,
      int localKey,
      int bytes,
      long remote,
      int remoteKey,
      int immediate) {
    if (failure == null) {
      recordResult(
          verbs.post(pairs[pair], opcode, id, local, localKey, bytes, remote, remoteKey, immediate),
          "ibv_post_send");
    }
  }

  /**
   * Passes completions to the listener. A failure is kept and not thrown, since the data that came
   * before it can still be read.
   */
  void poll(Listener listener) {
    int count = BATCH;
    while (count == BATCH && queue != 0) {
      count = verbs.poll(queue, foundAddress, BATCH);
      recordResult(count, "ibv_poll_cq");
      for (int at = 0; at < count * COMPLETION_BYTES; at += COMPLETION_BYTES) {
        // A completion is four ints: the id, the status, the immediate and the vendor's error.
        int id = found.getInt(at);
        int status = found.getInt(at + 4);
        if (status != 0) {
          recordBadCompletion(status, found.getInt(at + 12));
        } else if (id < 0) {
          recordResult(verbs.postReceive(pairs[~id], id), "ibv_post_recv");
          listener.onArrival(found.getInt(at + 8));
        } else {
          listener.onCompletion(id);
        }
      }
    }
  }

  private void recordResult(int result, String call) {
    if (result < 0 && failure == null) {
      failure =
          "%s for rank %s failed on %s: %s"
              .formatted(call, peer, domain.port, Posix.errorText(-result));
    }
  }

  /**
   * Records a failed completion. A queue pair that fails completes its other requests with the
   * status {@link #FLUSHED}, which says nothing of the cause, so that status never replaces an
   * earlier failure.
   */
  private void recordBadCompletion(int status, int vendorError) {
    if (failure != null && status == FLUSHED) {
      return;
    }
    failure =
        "a transfer with rank %s on %s ended with status %s (%s), vendor error 0x%x"
            .formatted(peer, domain.port, status, verbs.statusText(status), vendorError);
    if (status == RETRIES_EXCEEDED) {
      failure +=
          ". The peer did not answer: it is gone or out of reach, or the fabric needs more than %s and %s"
              .formatted(
                  domain.context.describe("MCCL_IB_TIMEOUT"),
                  domain.context.describe("MCCL_IB_RETRY_CNT"));
    }
  }

  void throwIfFailed() throws IOException {
    if (failure != null) {
      throw new IOException(failure);
    }
  }

  /**
   * Once this returns, the adapter neither reads nor writes memory for these pairs. It may be
   * called again.
   */
  @Override
  public void close() {
    Arrays.stream(pairs).filter(pair -> pair != 0).forEach(verbs::destroyPair);
    Arrays.fill(pairs, 0);
    if (queue != 0) {
      verbs.destroyCompletionQueue(queue);
      queue = 0;
    }
    if (failure == null) {
      failure = "the link to rank " + peer + " was given up";
    }
  }
}
