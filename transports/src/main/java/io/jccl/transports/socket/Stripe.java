package io.jccl.transports.socket;

import io.jccl.internal.memory.Allocation;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * A socket that a {@link Helper} serves, with a queue of bytes each way between it and the engine.
 */
final class Stripe {
  /** A circular buffer with one writer and one reader. */
  static final class Queue {
    private final long address;
    private final int capacity;
    private volatile long written;
    private volatile long read;

    /** Why the helper has stopped at this queue. */
    private volatile @Nullable IOException failure;

    private Queue(long address, int capacity) {
      this.address = address;
      this.capacity = capacity;
    }

    long back() {
      return address + written % capacity;
    }

    /** Up to the end of the buffer. */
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

    /** Up to the end of the buffer. */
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
  final Queue outgoing;
  final Queue incoming;

  private final Allocation memory;

  /** What the stream has taken and still holds. It stays in the queue, or a close could lose it. */
  private long heldBytes;

  /** {@code queueBytes} is a multiple of 8, as frames are, so no element lies across the end. */
  Stripe(ByteStream stream, int queueBytes) {
    this.stream = stream;
    this.memory = Allocation.of(2L * queueBytes);
    this.outgoing = new Queue(memory.address(), queueBytes);
    this.incoming = new Queue(memory.address() + queueBytes, queueBytes);
  }

  boolean wantsToSend() {
    return outgoing.failure == null && outgoing.size() > 0;
  }

  boolean wantsToReceive() {
    return incoming.failure == null && incoming.room() > 0;
  }

  /** On the helper's thread: moves what it can, and returns whether that was anything. */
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

  /** After the helper has ended. */
  void close() {
    stream.close();
    memory.close();
  }
}
