package io.jccl.transports.ib;

import io.jccl.internal.bootstrap.Farewell;
import io.jccl.spi.Span;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * The receiving end of an {@link IbLink}. It answers an offer when its caller comes for the bytes:
 * with the caller's own memory if that is registered, and otherwise by asking for them in the
 * slots.
 */
final class Receiver {
  /** A sender whose frames have all been consumed thus still has most of the slots. */
  private static final int FRAMES_PER_CREDIT = Connection.SLOTS / 4;

  private final Connection connection;
  private final Registrations registrations;
  private final Farewell farewell;

  /** The number of the frame being read, which is also how many have been consumed. */
  private long frame;

  private @Nullable GpuLanding gpu;
  private long credited;
  private boolean placed;
  private long address;
  private int leftBytes;

  /** Offered and not yet granted, and granted and not yet in a frame that was opened. */
  private int offeredBytes;

  private int grantedBytes;
  private long placeAddress;
  private long placedTotal;

  Receiver(Connection connection, Registrations registrations, Farewell farewell) {
    this.connection = connection;
    this.registrations = registrations;
    this.farewell = farewell;
  }

  /** From now on every target lies in a GPU's memory, which the CPU cannot write. */
  void receiveIntoGpu(GpuLanding landing) {
    gpu = landing;
  }

  boolean receiveHeader(long[] header) throws IOException {
    if (!hasBytes(null)) {
      return false;
    }
    for (int i = 0; i < header.length; i++) {
      header[i] = connection.words.getLong(connection.indexOf(address) + i * Long.BYTES);
    }
    release((long) header.length * Long.BYTES);
    return true;
  }

  long peek(Span into, long wantedBytes) throws IOException {
    long length = hasBytes(null) ? Math.min(wantedBytes, leftBytes) : 0;
    into.pointAt(address, length);
    return length;
  }

  long receive(Span target) throws IOException {
    if (!hasBytes(target)) {
      return 0;
    }
    if (placed && target.address() != address) {
      throw new IllegalStateException("the target moved while the peer was writing to it");
    }
    int length = (int) Math.min(target.bytes(), leftBytes);
    if (gpu != null) {
      length = gpu.land(address, target.address(), length);
    } else if (!placed) {
      target.copyFrom(address, length);
    }
    release(length);
    return length;
  }

  void release(long bytes) {
    address += bytes;
    leftBytes -= (int) bytes;
    if (leftBytes == 0) {
      frame++;
      credit();
    }
  }

  private void credit() {
    if (frame - credited >= FRAMES_PER_CREDIT && connection.canAnswer()) {
      connection.credit((int) (frame - credited));
      credited = frame;
    }
  }

  /** The target is where the caller would like the next bytes, if it says. */
  private boolean hasBytes(@Nullable Span target) throws IOException {
    while (leftBytes == 0 && hasArrived()) {
      open(connection.take(frame));
    }
    if (leftBytes > 0) {
      return true;
    }
    if (farewell.precedes(frame)) {
      throw Farewell.closedByPeer();
    }
    connection.pairs.throwIfFailed();
    if (offeredBytes > 0 && grantedBytes == 0 && connection.canAnswer()) {
      grant(target);
    }
    credit();
    return false;
  }

  private boolean hasArrived() {
    if (!connection.hasArrived(frame)) {
      connection.poll();
    }
    return connection.hasArrived(frame);
  }

  private void open(int immediate) {
    int length = Connection.lengthOf(immediate);
    if (Connection.kindOf(immediate) == Connection.OFFER) {
      offeredBytes = length;
      frame++;
      return;
    }
    leftBytes = length;
    grantedBytes = Math.max(0, grantedBytes - length);
    placed = Connection.kindOf(immediate) == Connection.PLACED;
    address = placed ? placeAddress : connection.incomingSlot(frame);
    if (placed) {
      placeAddress += length;
      placedTotal += length;
    }
  }

  private void grant(@Nullable Span target) {
    Region region =
        target == null || target.bytes() < Math.min(offeredBytes, IbLink.LEAST_DIRECT_BYTES)
            ? null
            : gpu != null ? gpu.region : registrations.regionOf(target);
    if (target == null || region == null) {
      grantedBytes = offeredBytes;
      connection.grant(0, 0, grantedBytes);
    } else {
      grantedBytes = (int) Math.min(offeredBytes, target.bytes());
      placeAddress = target.address();
      connection.grant(placeAddress, region.remoteKey(), grantedBytes);
    }
    offeredBytes -= grantedBytes;
  }

  long consumed() {
    return frame;
  }

  /** How many bytes have been written straight into callers' memory. */
  long placedTotal() {
    return placedTotal;
  }
}
