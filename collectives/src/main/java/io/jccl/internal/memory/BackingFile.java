package io.jccl.internal.memory;

import io.jccl.presets.Posix;
import io.jccl.spi.HostMemory;

/** The nameless file behind a shared buffer. Peers open it through its owner's file descriptor. */
public final class BackingFile implements HostMemory.MappedFile {
  private final int descriptor;
  private final long identity;
  private final long bytes;
  private volatile boolean keptForPeers;

  BackingFile(int descriptor, long bytes) {
    this.descriptor = descriptor;
    this.identity = Posix.identityOf("/proc/self/fd/" + descriptor);
    this.bytes = bytes;
  }

  @Override
  public int descriptor() {
    return descriptor;
  }

  /** Tells the file from any other that comes to have the descriptor. */
  @Override
  public long identity() {
    return identity;
  }

  /**
   * Keeps the pages past closing. After a failure a peer may still touch them, and would crash if
   * the file system had no room to give them back.
   */
  @Override
  public void keepForPeers() {
    keptForPeers = true;
  }

  /**
   * Frees the pages explicitly, because peers keep the file mapped after the descriptor is closed.
   */
  void close() {
    if (!keptForPeers) {
      Posix.freePages(descriptor, bytes);
    }
    Posix.closeDescriptor(descriptor);
  }
}
