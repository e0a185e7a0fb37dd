package io.jccl.spi;

import java.io.IOException;

/**
 * A link that can move a GPU's memory itself, and so spares the staging in host memory. A transport
 * offers this by returning such a link from {@link Transport#connect}.
 */
public interface GpuLink extends Link {
  /**
   * Offers the GPU memory that one direction's data will pass through, before the link's first use.
   * The memory stays until the link is closed. If the link accepts it by returning true, the bytes
   * of all that direction's messages lie there: the CPU must not touch them, and {@link #receive}
   * counts them only once the GPU can see them.
   *
   * @param sends whether the memory is for the outgoing direction, or else for the incoming one
   * @return false to have JCCL stage the data in host memory
   */
  boolean register(GpuMemory memory, boolean sends) throws IOException;
}
