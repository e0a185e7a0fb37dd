package io.jccl.demo;

/** The demo cannot learn from the user's file. The message gives the cause and the remedy. */
final class BadTableException extends RuntimeException {
  private static final long serialVersionUID = 1;

  BadTableException(String format, Object... values) {
    super(format.formatted(values));
  }
}
