package io.jccl.transports.ib;

import io.jccl.spi.Pairing;
import java.io.IOException;

/**
 * Makes received bytes visible to a GPU, by reading them back through a queue pair that is
 * connected to itself. A completion can overtake data on its way over PCI to the GPU, but a read of
 * that memory cannot.
 */
final class GpuFlush implements QueuePairs.Listener, AutoCloseable {
  private final MemoryRegion region;
  private final long address;
  private final RdmaConnection connection;
  private final QueuePairs loopback;
  private boolean isReading;

  /** A flush reads one byte at {@code address}, which lies in {@code region}, the GPU's memory. */
  GpuFlush(Pairing pairing, RdmaConnection connection, MemoryRegion region, long address)
      throws IOException {
    this.connection = connection;
    this.region = region;
    this.address = address;
    loopback = new QueuePairs(connection.domain, pairing.rank(), 1, 1, 1);
    try {
      loopback.connect(connection.domain.address, loopback.numbers(), pairing.deadline());
    } catch (IOException e) {
      loopback.close();
      throw e;
    }
  }

  /** Starts a read unless one is under way, and returns whether it has ended. */
  boolean flush() throws IOException {
    if (!isReading) {
      isReading = true;
      int hostKey = connection.region.localKey();
      loopback.post(
          0, Verbs.READ, 0, connection.spareByte(), hostKey, 1, address, region.remoteKey(), 0);
    }
    loopback.poll(this);
    loopback.throwIfFailed();
    return !isReading;
  }

  @Override
  public void onCompletion(int id) {
    isReading = false;
  }

  @Override
  public void close() {
    loopback.close();
  }
}
