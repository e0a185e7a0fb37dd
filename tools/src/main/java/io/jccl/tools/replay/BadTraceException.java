package io.jccl.tools.replay;

/** Files that cannot be read as a trace, or that are past a limit. The command exits with 2. */
final class BadTraceException extends RuntimeException {
  private static final long serialVersionUID = 1;

  BadTraceException(String message) {
    super(message);
  }

  BadTraceException(Place place, String message) {
    this(place + ": " + message);
  }
}
