package io.jccl.internal.verify;

/** Ends a proof at the first thing that is wrong. */
final class Violation extends RuntimeException {
  private static final long serialVersionUID = 1;

  Violation(String format, Object... arguments) {
    super(format.formatted(arguments));
  }
}
