package io.jccl.transports.ib;

import static io.jccl.transports.ib.Connection.SLOTS;

import io.jccl.internal.bootstrap.Farewell;
import io.jccl.spi.Span;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * The sending end of an {@link IbLink}. Small parts gather in a slot. Large ones leave from where
 * they lie if that is registered, and count as taken once the peer's adapter has them. If they may
 * be lent they are first offered, and go where the receiver then says.
 */
final class Sender {
  /** Small enough that the receiver can pass one frame on while the next one travels. */
  private static final int PLACED_FRAME_BYTES = IbLink.CHUNK_BYTES / SLOTS;

  private final Connection connection;
  private final Registrations registrations;
  private final Farewell farewell;
  private final int slotBytes;

  /** Per slot, how many bytes its frame reads from the caller's memory. */
  private final int[] borrowedBytes = new int[SLOTS];

  private @Nullable Region gpuRegion;
  private boolean lends;
  private long sent;
  private long delivered;
  private int gatheredBytes;

  /** At the front of the caller's span: bytes that are delivered, then bytes that travel. */
  private int returnableBytes;

  private int travellingBytes;

  /** Offered and not yet sent, and the part of them that the receiver has granted. */
  private int offeredBytes;

  private int grantedBytes;
  private long grantAddress;

  /** As of the last poll, so that what the peer confirmed on leaving has been counted. */
  private boolean peerHasLeft;

  Sender(Connection connection, Registrations registrations, Farewell farewell) {
    this.connection = connection;
    this.registrations = registrations;
    this.farewell = farewell;
    this.slotBytes = connection.slotBytes();
  }

  /** From now on every source lies in this region, which the CPU cannot read. */
  void sendFromGpu(Region region) {
    gpuRegion = region;
  }

  boolean sendHeader(long[] header) throws IOException {
    if (slotBytes - gatheredBytes < header.length * Long.BYTES) {
      sendGathered();
    }
    if (!findSlot()) {
      return false;
    }
    for (long word : header) {
      connection.words.putLong(
          connection.indexOf(connection.outgoingSlot(sent)) + gatheredBytes, word);
      gatheredBytes += Long.BYTES;
    }
    return true;
  }

  long send(Span source, boolean mayLend) throws IOException {
    boolean fresh = offeredBytes == 0 && travellingBytes == 0 && returnableBytes == 0;
    boolean large = source.bytes() >= IbLink.LEAST_DIRECT_BYTES;
    if (fresh && !large && gpuRegion == null) {
      return gather(source);
    }
    sendGathered();
    catchUp();
    int length = (int) Math.min(source.bytes(), IbLink.CHUNK_BYTES);
    lends = fresh ? mayLend && large : lends;
    if (fresh && lends && hasSlot()) {
      offeredBytes = length;
      connection.sendOffer(next(0), length);
    }
    Region region = gpuRegion != null ? gpuRegion : registrations.regionOf(source);
    if (region != null) {
      sendInPlace(source.address(), region, length);
    } else if (travellingBytes == 0 && returnableBytes == 0) {
      sendCopy(source, length);
    }
    int taken = returnableBytes;
    returnableBytes = 0;
    if (taken == 0) {
      throwIfBroken();
    }
    return taken;
  }

  private long gather(Span source) throws IOException {
    if (slotBytes - gatheredBytes < Long.BYTES) {
      sendGathered();
    }
    if (!findSlot()) {
      return 0;
    }
    int length = (int) Math.min(source.bytes(), (slotBytes - gatheredBytes) & -Long.BYTES);
    source.copyTo(connection.outgoingSlot(sent) + gatheredBytes, length);
    gatheredBytes += length;
    return length;
  }

  private void sendGathered() {
    if (gatheredBytes > 0) {
      long slot = connection.outgoingSlot(sent);
      connection.sendToSlot(next(0), slot, connection.region.localKey(), gatheredBytes);
      gatheredBytes = 0;
    }
  }

  private void sendInPlace(long address, Region region, int length) {
    while (true) {
      int start = returnableBytes + travellingBytes;
      int bytes = frameBytes(length - start, Math.max(slotBytes, PLACED_FRAME_BYTES));
      if (bytes == 0) {
        return;
      }
      travellingBytes += bytes;
      sendFrame(next(bytes), address + start, region, bytes);
    }
  }

  private void sendCopy(Span source, int length) {
    int bytes = frameBytes(length, slotBytes);
    if (bytes > 0) {
      long slot = connection.outgoingSlot(sent);
      source.copyTo(slot, bytes);
      sendFrame(next(0), slot, connection.region, bytes);
      returnableBytes = bytes;
    }
  }

  /** How many bytes may go in a frame now. Those that are lent go only under a grant. */
  private int frameBytes(int leftBytes, int mostIfPlaced) {
    if (grantedBytes == 0 && (grantedBytes = connection.takeGrant()) > 0) {
      grantAddress = connection.grantAddress();
    }
    int allowed = lends ? Math.min(leftBytes, grantedBytes) : leftBytes;
    return hasSlot() ? Math.min(allowed, isPlacing() ? mostIfPlaced : slotBytes) : 0;
  }

  private boolean isPlacing() {
    return grantedBytes > 0 && grantAddress != 0;
  }

  private void sendFrame(long frame, long address, Region region, int bytes) {
    if (isPlacing()) {
      connection.send(
          frame,
          Connection.PLACED,
          bytes,
          address,
          region.localKey(),
          grantAddress,
          connection.grantKey());
      grantAddress += bytes;
    } else {
      connection.sendToSlot(frame, address, region.localKey(), bytes);
    }
    if (grantedBytes > 0) {
      grantedBytes -= bytes;
      offeredBytes -= bytes;
    }
  }

  /** Takes the number of the next frame. */
  private long next(int bytesOfCaller) {
    borrowedBytes[Connection.slotOf(sent)] = bytesOfCaller;
    return sent++;
  }

  /**
   * Waits for the acknowledgements too. A rank that went on might never poll this link again, and
   * so never learn that a frame was lost.
   */
  boolean flush() throws IOException {
    sendGathered();
    catchUp();
    if (delivered < sent) {
      throwIfBroken();
    }
    return delivered == sent;
  }

  private boolean hasSlot() {
    return sent - Math.min(delivered, connection.credited()) < SLOTS;
  }

  /** Polls only if it has to. */
  private boolean findSlot() throws IOException {
    if (!hasSlot()) {
      catchUp();
    }
    if (!hasSlot()) {
      throwIfBroken();
    }
    return hasSlot();
  }

  private void catchUp() {
    peerHasLeft = farewell.hasCome();
    connection.poll();
    while (delivered < sent
        && (connection.isAcknowledged(delivered) || farewell.confirms(delivered))) {
      int bytes = borrowedBytes[Connection.slotOf(delivered++)];
      travellingBytes -= bytes;
      returnableBytes += bytes;
    }
  }

  /** For when {@link #catchUp} has not helped. */
  private void throwIfBroken() throws IOException {
    if (peerHasLeft) {
      throw Farewell.closedByPeer();
    }
    connection.pairs.throwIfFailed();
  }

  long delivered() {
    return delivered;
  }
}
