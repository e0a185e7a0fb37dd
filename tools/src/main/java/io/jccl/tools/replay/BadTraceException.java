package io.jccl.tools.replay;

/**
 * Says that the files cannot be read as a trace, or are past a limit. The command then exits with
 * 2.
 */
final class BadTraceException extends RuntimeException {
  private static final long serialVersionUID = 1;

  BadTraceException(String message) {
    super(message);
  }

  BadTraceException(LogLine line, String message) {
    this(line + ": " + message);
  }
}
