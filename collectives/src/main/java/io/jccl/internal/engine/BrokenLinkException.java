package io.jccl.internal.engine;

import java.io.IOException;

/** A link failed, and this is the peer at its other end. */
final class BrokenLinkException extends Exception {
  private static final long serialVersionUID = 1;

  final int peer;

  BrokenLinkException(int peer, IOException cause) {
    super(cause.getMessage(), cause);
    this.peer = peer;
  }
}
