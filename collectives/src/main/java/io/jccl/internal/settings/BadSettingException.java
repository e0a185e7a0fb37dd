package io.jccl.internal.settings;

/** A setting or conf file that cannot be used. The command line exits with 2 on it. */
public final class BadSettingException extends IllegalArgumentException {
  private static final long serialVersionUID = 1;

  public BadSettingException(String message) {
    super(message);
  }
}
