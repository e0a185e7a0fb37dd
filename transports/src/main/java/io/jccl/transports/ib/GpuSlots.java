package io.jccl.transports.ib;

import io.jccl.spi.GpuMemory;
import io.jccl.spi.Pairing;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The slots of a GPU's connection, as an {@link IbLink} has registered them. The ends exchange an
 * address and a key once, so a chunk needs no offer and no grant.
 */
final class GpuSlots {
  private final Pairing pairing;
  private final RdmaConnection connection;
  private @Nullable MemoryRegion outgoing;
  private @Nullable MemoryRegion incoming;
  private @Nullable GpuFlush flush;
  private long ownAddress;
  private long peerAddress;
  private int peerKey;

  GpuSlots(Pairing pairing, RdmaConnection connection) {
    this.pairing = pairing;
    this.connection = connection;
  }

  boolean register(GpuMemory memory, boolean sends) throws IOException {
    MemoryRegion region = GpuDirect.register(connection.domain, memory, sends);
    if (region != null && sends) {
      outgoing = region;
    } else if (region != null) {
      incoming = region;
      flush = new GpuFlush(pairing, connection, region, memory.address());
    }
    return region != null;
  }

  /** Registers the directions that lie in host memory, and learns where the peer's slots are. */
  void connect(long outgoingAddress, long incomingAddress, long bytes) throws IOException {
    ownAddress = outgoingAddress;
    outgoing = outgoing != null ? outgoing : connection.domain.register(outgoingAddress, bytes);
    incoming = incoming != null ? incoming : connection.domain.register(incomingAddress, bytes);
    ByteBuffer own = ByteBuffer.allocate(Long.BYTES + Integer.BYTES);
    ByteBuffer theirs =
        ByteBuffer.wrap(
            pairing.exchange(own.putLong(incomingAddress).putInt(incoming.remoteKey()).array()));
    peerAddress = theirs.getLong();
    peerKey = theirs.getInt();
  }

  boolean send(RdmaSender sender, long[] header, long offset, int bytes) throws IOException {
    int key = Objects.requireNonNull(outgoing).localKey();
    return sender.sendAfterWrite(
        header, ownAddress + offset, key, bytes, peerAddress + offset, peerKey);
  }

  /** Returns whether the GPU can see the chunks that have arrived. Host memory needs no flush. */
  boolean makeVisible() throws IOException {
    return flush == null || flush.flush();
  }

  /** Stops the {@link GpuFlush}, so that the adapter reads no more of the slots for it. */
  void stop() {
    if (flush != null) {
      flush.close();
    }
  }

  void deregister() {
    Stream.of(outgoing, incoming).filter(Objects::nonNull).forEach(connection.domain::deregister);
  }
}
