package io.jccl.internal.settings;

/**
 * A setting or conf file that cannot be used. The {@code jccl} command exits with status 2 when
 * this is thrown.
 */
public final class BadSettingException extends IllegalArgumentException {
  private static final long serialVersionUID = 1;

  public BadSettingException(String message) {
    super(message);
  }
}
