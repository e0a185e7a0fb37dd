package io.jccl.internal.gpu;

import io.jccl.internal.settings.Protocol;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One end of the way between two ranks' kernels. A kernel writes chunks into the {@code outgoing}
 * slots and posts them there, and finds its peer's in the {@code incoming} ones.
 *
 * @param protocols those that it may send in, never none
 * @param loans for a peer in another process
 */
record GpuConnection(
    int peer,
    Path path,
    Side incoming,
    Side outgoing,
    List<Protocol> protocols,
    GpuLayout fleet,
    @Nullable IpcMappings loans) {
  private static final long MOST_LL_BYTES = 16 << 10;
  private static final long MOST_LL128_BYTES = 1 << 20;

  enum Path {
    DIRECT("direct access"),
    PEER("peer access"),
    IPC("CUDA IPC"),
    HOST("pinned host memory"),
    NIC("GPU Direct"),
    COLLNET("CollNet");

    private final String label;

    Path(String label) {
      this.label = label;
    }

    @Override
    public String toString() {
      return label;
    }
  }

  /** The addresses of one direction, for channel 0. */
  record Side(long mailboxes, long slots, long lines) {
    /** As in program.h. */
    static final int MAILBOX_BYTES = 512;

    static final int SLOT_PADDING = 128;

    /** All three, one after another. */
    static Side at(long address, GpuLayout fleet) {
      long slots = address + mailboxesBytes(fleet);
      return new Side(address, slots, slots + slotsBytes(fleet));
    }

    static long bytes(GpuLayout fleet, boolean withLines) {
      long lines = withLines ? fleet.lineBytes * GpuLayout.SLOTS * fleet.channels : 0;
      return mailboxesBytes(fleet) + slotsBytes(fleet) + lines;
    }

    static long mailboxesBytes(GpuLayout fleet) {
      return (long) MAILBOX_BYTES * fleet.channels;
    }

    static long slotsBytes(GpuLayout fleet) {
      return (fleet.slotBytes + SLOT_PADDING) * GpuLayout.SLOTS * fleet.channels;
    }
  }

  /** Lines spare a fence, which is worth their room only while the call is small. */
  Protocol protocolFor(long callBytes) {
    if (callBytes <= MOST_LL_BYTES && protocols.contains(Protocol.LL)) {
      return Protocol.LL;
    }
    if (callBytes > MOST_LL128_BYTES && protocols.contains(Protocol.SIMPLE)) {
      return Protocol.SIMPLE;
    }
    return protocols.contains(Protocol.LL128) ? Protocol.LL128 : protocols.get(0);
  }

  /** Adds a queue's words from {@code format} to {@code lineBytes}, as program.h has them. */
  void describe(boolean sends, long callBytes, LongList queue) {
    Side side = sends ? outgoing : incoming;
    queue.add(protocolFor(callBytes).ordinal()).add(incoming.mailboxes()).add(outgoing.mailboxes());
    queue.add(side.slots()).add(fleet.slotBytes).add(side.lines()).add(fleet.lineBytes);
  }

  /** Whether the other end is a kernel of this process on this GPU. */
  boolean staysOnDevice() {
    return path == Path.DIRECT;
  }
}
