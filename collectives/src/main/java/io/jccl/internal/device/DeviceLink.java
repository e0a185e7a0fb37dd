package io.jccl.internal.device;

import io.jccl.spi.Link;
import java.io.IOException;

/** A link that can move a GPU's memory itself, and so spares the staging in host memory. */
public interface DeviceLink extends Link {
  /**
   * Offers one direction's slots, which stay until the link is closed. If it takes them, the bytes
   * of all that direction's messages lie there: the CPU must not touch them, and {@link #receive}
   * counts them only once the GPU can see them. Called before the link's first use.
   */
  boolean register(Accelerator gpu, long address, long bytes, boolean sends) throws IOException;
}
