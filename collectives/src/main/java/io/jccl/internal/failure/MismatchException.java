package io.jccl.internal.failure;

/** A peer's header is not the one that this rank expects. {@link CallHistory} can tell why. */
public final class MismatchException extends RuntimeException {
  private static final long serialVersionUID = 1;

  final long[] mine;
  final int peer;
  final long[] theirs;

  public MismatchException(long[] mine, int peer, long[] theirs) {
    this.mine = mine.clone();
    this.peer = peer;
    this.theirs = theirs.clone();
  }
}
