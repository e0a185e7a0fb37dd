package io.jccl.internal.schedule;

/**
 * One rank's end of moving a slice between two ranks.
 *
 * @param peer the other end's rank in the communicator
 * @param lane which of the pair's links carries it; a link keeps its order, lanes are independent
 */
public record Transfer(Kind kind, int peer, int lane, BlockSet slice) {

  /** What this end does. */
  public enum Kind {
    SEND,
    /** Replaces this rank's copy. */
    RECEIVE,
    /** Reduces into this rank's copy. */
    RECEIVE_REDUCE
  }

  Transfer reversed(Kind receipt) {
    return new Transfer(kind == Kind.SEND ? receipt : Kind.SEND, peer, lane, slice);
  }
}
