package io.jccl.internal.engine;

import java.io.IOException;

/** Carries a link's failure up to the engine, together with the rank at the link's other end. */
final class BrokenLinkException extends Exception {
  private static final long serialVersionUID = 1;

  final int peer;

  BrokenLinkException(int peer, IOException cause) {
    super(cause.getMessage(), cause);
    this.peer = peer;
  }
}
