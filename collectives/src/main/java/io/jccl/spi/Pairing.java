package io.jccl.spi;

import java.io.IOException;

/** Two ranks that want a link, as one of them sees it. JCCL implements this. */
public interface Pairing {
  int rank();

  int peer();

  /** Tells apart the links of one pair. */
  int lane();

  /** Whether both ranks count as on one host, which {@code JCCL_HOST_ID} can override. */
  boolean sameHost();

  /** Whether both ranks are on one host and share JCCL's classes, and so their static fields. */
  boolean sameProcess();

  /**
   * The size that each direction's staging buffer should have. Ranks of one host see the same
   * value.
   */
  int bufferBytes();

  /** Sends a few bytes to the peer and waits for its own, within the connect timeout. */
  byte[] exchange(byte[] mine) throws IOException;

  /** Logs something that the user should know, such as why a transport was passed over. */
  void warn(String message);
}
