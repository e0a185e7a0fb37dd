package io.jccl.transports.memory;

import io.jccl.spi.Span;
import java.io.IOException;

/**
 * One end's way to let its peer read a send where it lies, and to read the peer's. Each direction
 * has one loan at a time, which a frame of the ring announces.
 */
interface Loans {
  /** Describes the bytes for the frame that is published next; false if they must be copied. */
  boolean lend(Span source, long frame);

  /** Called while the peer has the loan. */
  default void serve() throws IOException {}

  /** The peer has consumed the frame. */
  default void onReturned() {}

  /** Points a span at a part of the peer's loan. {@link #endReading} follows without any wait. */
  void beginReading(long frame, Span into, int offset, long bytes) throws IOException;

  /** Throws if what was read cannot be trusted. */
  void endReading() throws IOException;

  /** Whether the lender has been asked, now or earlier, to write its whole loan to the target. */
  default boolean invites(Span target, int bytes) {
    return false;
  }

  /** True once for each invitation, when the bytes are there. */
  default boolean takeWritten() {
    return false;
  }

  /** See {@link io.jccl.spi.Link#recall}. */
  void recall();

  default void close() {}
}
