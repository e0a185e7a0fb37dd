package io.jccl.spi;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Native memory that JCCL has allocated, for a transport or for a user's buffer. */
public interface HostMemory extends AutoCloseable {
  /** The file behind memory that other processes of the host can map. It has no name. */
  interface MappedFile {
    /** A peer opens the file as {@code /proc/PID/fd/DESCRIPTOR}. */
    int descriptor();

    /** Tells the file from any other that comes to have the same descriptor. */
    long identity();

    /** Keeps the pages after the memory is closed, for a peer that may still touch them. */
    void keepForPeers();
  }

  long address();

  long bytes();

  /** Runs the watcher just before the memory is unmapped, on the thread that unmaps it. */
  void watch(Consumer<HostMemory> watcher);

  void unwatch(Consumer<HostMemory> watcher);

  /** The file that the whole memory maps, or null if the memory is private to this process. */
  @Nullable MappedFile file();

  /** Detaches a range from the {@link #file} for good, so that a peer's late write is harmless. */
  void unshare(long fromAddress, long length);

  @Override
  void close();
}
