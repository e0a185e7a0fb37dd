package io.jccl.transports.ib;

import java.io.IOException;

/**
 * Makes received bytes visible to a GPU, by reading them back through a queue pair that is
 * connected to itself. A completion can overtake data on its way over PCI to the GPU, but a read of
 * that memory cannot.
 */
final class GpuFlush implements QueuePairs.Listener, AutoCloseable {
  final MemoryRegion region;

  private final RdmaConnection connection;
  private final QueuePairs loopback;
  private int flushingBytes;
  private boolean flushed;

  GpuFlush(int rank, RdmaConnection connection, MemoryRegion region) throws IOException {
    this.connection = connection;
    this.region = region;
    loopback = new QueuePairs(connection.domain, rank, 1, 2);
    try {
      loopback.connect(connection.domain.address, loopback.numbers());
    } catch (IOException e) {
      loopback.close();
      throw e;
    }
  }

  /**
   * Returns how many bytes at {@code target} the GPU can see, or 0 if the caller has to ask again.
   * If {@code source} differs from {@code target}, the bytes were received into host memory at
   * {@code source}, and the adapter first copies them to the GPU.
   */
  int flush(long source, long target, int bytes) throws IOException {
    if (flushingBytes == 0) {
      flushingBytes = bytes;
      int hostKey = connection.region.localKey();
      if (source != target) {
        loopback.post(0, Verbs.WRITE, 0, source, hostKey, bytes, target, region.remoteKey(), 0);
      }
      loopback.post(
          0,
          Verbs.READ,
          0,
          connection.spareByte(),
          hostKey,
          1,
          target + bytes - 1,
          region.remoteKey(),
          0);
    }
    loopback.poll(this);
    loopback.throwIfFailed();
    if (!flushed) {
      return 0;
    }
    int visible = flushingBytes;
    flushingBytes = 0;
    flushed = false;
    return visible;
  }

  @Override
  public void onCompletion(int id) {
    flushed = true;
  }

  @Override
  public void close() {
    loopback.close();
  }
}
