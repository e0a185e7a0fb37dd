package io.jccl.internal.schedule;

/**
 * One rank's end of moving blocks between two ranks.
 *
 * @param peer the other end's rank in the communicator
 * @param lane which of the pair's parallel streams carries it. Each lane keeps its own order.
 */
public record Transfer(Kind kind, int peer, int lane, BlockSet blocks) {

  /** What this end does. */
  public enum Kind {
    SEND,
    /** Replaces this rank's copy. */
    RECEIVE,
    /** Reduces into this rank's copy. */
    RECEIVE_REDUCE
  }

  Transfer reversed(Kind receiveKind) {
    return new Transfer(kind == Kind.SEND ? receiveKind : Kind.SEND, peer, lane, blocks);
  }
}
