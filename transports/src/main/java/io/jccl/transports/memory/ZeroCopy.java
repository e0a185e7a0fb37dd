package io.jccl.transports.memory;

import io.jccl.spi.Span;
import java.io.IOException;

/**
 * Lets the peer read the bytes of a send where they lie, and reads the peer's in the same way. The
 * sender <em>exposes</em> a range of its memory, and a frame of the ring announces that. Each
 * direction has one exposed range at a time.
 */
interface ZeroCopy {
  /**
   * Exposes the bytes for the frame that is published next, or returns false if they must be
   * copied.
   */
  boolean expose(Span source, long frame);

  /**
   * The sender calls this repeatedly while its range is exposed, to answer the peer's write
   * request.
   */
  default void serve() throws IOException {}

  /** The peer has consumed the frame, so the range is no longer exposed. */
  default void onConsumed() {}

  /**
   * Points a span at a part of the peer's exposed range. {@link #endReading} must follow without
   * any wait.
   */
  void beginReading(long frame, Span into, int offset, long bytes) throws IOException;

  /**
   * Throws if the peer withdrew the range while it was read, so that the bytes cannot be trusted.
   */
  void endReading() throws IOException;

  /**
   * Asks the sender to write its whole range to the target, if that is faster than reading it.
   * Returns whether such a request is open.
   */
  default boolean requestsWrite(Span target, int bytes) {
    return false;
  }

  /** Returns true once for each write request, when the bytes are there. */
  default boolean takeWritten() {
    return false;
  }

  /** Ends the peer's access to this end's memory, as {@link io.jccl.spi.Link#recall} describes. */
  void recall();

  default void close() {}
}
