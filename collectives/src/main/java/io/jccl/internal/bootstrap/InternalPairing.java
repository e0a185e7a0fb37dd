package io.jccl.internal.bootstrap;

import io.jccl.internal.settings.Settings;
import io.jccl.spi.Pairing;

/** What every {@link Pairing} is, with the parts that only JCCL's own transports use. */
public interface InternalPairing extends Pairing {
  Settings settings();

  ControlPlane controlPlane();
}
