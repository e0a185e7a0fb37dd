package io.jccl.spi;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Native memory that JCCL has allocated: for a transport, by {@link TransportContext#allocate}, or
 * for a user's buffer, which {@link TransportContext#memoryAround} finds. Only JCCL implements
 * this.
 */
public interface HostMemory extends AutoCloseable {
  /** The file behind memory that other processes of the host can map. It has no name. */
  interface MappedFile {
    /**
     * Returns the file descriptor, by which a peer opens the file as {@code
     * /proc/PID/fd/DESCRIPTOR}.
     */
    int descriptor();

    /**
     * Returns a number that distinguishes this file from a later one that reuses the descriptor.
     */
    long identity();

    /** Keeps the pages after the memory is closed, for a peer that may still touch them. */
    void keepForPeers();
  }

  /** Returns where the memory starts. */
  long address();

  /** Returns the size of the memory. */
  long bytes();

  /**
   * Runs the watcher just before the memory is unmapped, on the thread that unmaps it. A transport
   * that has registered the memory with a device uses this to deregister it.
   */
  void watch(Consumer<HostMemory> watcher);

  /** Removes a watcher that {@link #watch} added. */
  void unwatch(Consumer<HostMemory> watcher);

  /**
   * Returns the file that the whole memory maps, or null if the memory is private to this process.
   */
  @Nullable MappedFile file();

  /** Detaches a range from the {@link #file} for good, so that a peer's late write is harmless. */
  void unshare(long fromAddress, long length);

  /** Frees memory that came from {@link TransportContext#allocate}. */
  @Override
  void close();
}
