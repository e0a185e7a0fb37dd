package io.jccl.internal.gpu.driver;

import io.jccl.JcclException;

/** There is no such GPU, or its driver has refused something. */
public final class DeviceException extends JcclException {
  private static final long serialVersionUID = 1;

  public DeviceException(String message) {
    super(message);
  }
}
