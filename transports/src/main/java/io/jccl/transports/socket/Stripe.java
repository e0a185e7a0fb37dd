package io.jccl.transports.socket;

import io.jccl.spi.HostMemory;
import io.jccl.spi.TransportContext;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * One of the parallel sockets of a {@link StripedLink}. A {@link StripeWorker} serves it, through
 * one queue of bytes for each direction.
 */
final class Stripe {
  /** A circular buffer with one writer and one reader. */
  static final class ByteQueue {
    private final long address;
    private final int capacity;
    private volatile long written;
    private volatile long read;

    /** Why the worker has stopped serving this queue. */
    private volatile @Nullable IOException failure;

    private ByteQueue(long address, int capacity) {
      this.address = address;
      this.capacity = capacity;
    }

    long back() {
      return address + written % capacity;
    }

    /**
     * Returns how many bytes can be added in one range, which ends at the end of the buffer at the
     * latest.
     */
    long room() {
      return Math.min(capacity - (written - read), capacity - written % capacity);
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // There is one writer.
    void added(long bytes) {
      written += bytes;
    }

    long front() {
      return address + read % capacity;
    }

    /**
     * Returns how many bytes can be removed in one range, which ends at the end of the buffer at
     * the latest.
     */
    long size() {
      return Math.min(written - read, capacity - read % capacity);
    }

    long total() {
      return written - read;
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // There is one reader.
    void removed(long bytes) {
      read += bytes;
    }

    @Nullable IOException failure() {
      return failure;
    }
  }

  final ByteStream stream;
  final ByteQueue outgoing;
  final ByteQueue incoming;

  private final HostMemory memory;

  /**
   * The bytes that the stream has taken but not yet given to the kernel. They stay in the queue
   * until then, so that the link does not count them as flushed.
   */
  private long heldBytes;

  /**
   * {@code queueBytes} must be a multiple of 8, as the length of each striped send is, so that no
   * element wraps around the end of a queue.
   */
  Stripe(ByteStream stream, int queueBytes, TransportContext context) {
    this.stream = stream;
    this.memory = context.allocate(2L * queueBytes);
    this.outgoing = new ByteQueue(memory.address(), queueBytes);
    this.incoming = new ByteQueue(memory.address() + queueBytes, queueBytes);
  }

  boolean wantsToSend() {
    return outgoing.failure == null && outgoing.size() > 0;
  }

  boolean wantsToReceive() {
    return incoming.failure == null && incoming.room() > 0;
  }

  /**
   * Moves what it can in both directions, and returns whether that was anything. Only the worker
   * calls this.
   */
  boolean pump() {
    long sent = 0;
    long received = 0;
    try {
      if (wantsToSend()) {
        sent = send();
      }
    } catch (IOException e) {
      outgoing.failure = e;
    }
    try {
      if (wantsToReceive()) {
        received = stream.receive(incoming.back(), incoming.room());
        incoming.added(received);
      }
    } catch (IOException e) {
      incoming.failure = e;
    }
    return sent + received > 0;
  }

  private long send() throws IOException {
    if (heldBytes == 0) {
      heldBytes = stream.send(outgoing.front(), outgoing.size(), 0, 0);
    }
    long sent = stream.flush() ? heldBytes : 0;
    heldBytes -= sent;
    outgoing.removed(sent);
    return sent;
  }

  /** The worker must have ended before this. */
  void close() {
    stream.close();
    memory.close();
  }
}
