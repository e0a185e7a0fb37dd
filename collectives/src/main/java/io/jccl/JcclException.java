package io.jccl;

import org.jspecify.annotations.Nullable;

/**
 * A communicator could not start, or has failed and can only be closed. A bad argument or setting
 * is an {@link IllegalArgumentException} instead.
 */
public class JcclException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public JcclException(String message) {
    super(message);
  }

  public JcclException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
