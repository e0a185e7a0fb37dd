package io.jccl.examples.table;

/** The user's file cannot be learnt from. The message gives the cause and the fix. */
final class BadTableException extends RuntimeException {
  private static final long serialVersionUID = 1;

  BadTableException(String format, Object... values) {
    super(format.formatted(values));
  }
}
