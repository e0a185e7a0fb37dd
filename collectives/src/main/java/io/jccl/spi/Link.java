package io.jccl.spi;

import java.io.IOException;

/**
 * An ordered, two-way connection between two ranks. Each direction carries messages: a header of
 * {@link #HEADER_WORDS} words, then bytes. Both ends know a message's length, and may cut it
 * differently. No method blocks. One thread at a time uses a link, but not always the same one.
 */
public interface Link {
  int HEADER_WORDS = 3;

  /** How many bytes to move in one go, a multiple of 8: enough to hide the cost of a call. */
  int chunkBytes();

  /** Begins a message, or returns false if there is no room yet. */
  boolean sendHeader(long[] header) throws IOException;

  /**
   * Takes bytes from the front of {@code source} and returns how many, which may be 0. The caller
   * offers the rest again, unchanged and from the same place, until all is taken. A link that holds
   * nothing takes something, unless it lends.
   *
   * @param mayLend whether the link may leave the bytes where they are for the peer to read, and
   *     count them as taken only when it has
   */
  long send(Span source, boolean mayLend) throws IOException;

  /** Pushes out what was held back; true once the peer can get it all with no further call. */
  boolean flush() throws IOException;

  /** Reads the header of the next message, or returns false if it has not come. */
  boolean receiveHeader(long[] header) throws IOException;

  /**
   * Points {@code into} at the next bytes that have come, at most {@code wantedBytes}, and returns
   * how many. Unless that is 0, {@link #release} follows before the caller waits for anything.
   */
  long peek(Span into, long wantedBytes) throws IOException;

  /**
   * Ends a {@link #peek}, and consumes this many of its bytes, which may be none.
   *
   * @throws IOException if the peer has recalled the bytes while they were read
   */
  void release(long bytes) throws IOException;

  /**
   * Consumes the next bytes into the front of {@code target}, and returns how many. The caller
   * gives the rest of the target again until it is full, and the link may be writing to it in
   * between.
   */
  long receive(Span target) throws IOException;

  /** After a failure: returns once the caller may change or free all that it gave the link. */
  default void recall() {}

  /** Frees the link. What was flushed still reaches the peer, whose next read after that throws. */
  void close();
}
