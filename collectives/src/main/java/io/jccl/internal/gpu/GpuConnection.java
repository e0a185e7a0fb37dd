package io.jccl.internal.gpu;

import io.jccl.internal.settings.Protocol;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One rank's end of a connection between two ranks' kernels. A kernel writes a chunk into an {@code
 * outgoing} slot and <em>posts</em> it, which means that it announces the chunk in a FIFO. It finds
 * its peer's chunks in the {@code incoming} slots.
 *
 * @param protocols the protocols that this end may send in, of which there is at least one
 * @param mappings the IPC mappings for zero-copy sends, if the peer's kernel is in another process
 *     and is reached directly
 */
record GpuConnection(
    int peer,
    Path path,
    Side incoming,
    Side outgoing,
    List<Protocol> protocols,
    GpuLayout layout,
    @Nullable IpcMappings mappings) {
  private static final long MAX_LL_BYTES = 16 << 10;
  private static final long MAX_LL128_BYTES = 1 << 20;

  /** How the data gets from one kernel to the other. */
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

  /**
   * The addresses of one direction, for channel 0. The slots hold chunks in the Simple protocol,
   * and the lines hold those in LL and LL128.
   */
  record Side(long fifos, long slots, long lines) {
    /** These two are sizeof(Fifo) and kSlotPadding of program.h. */
    static final int FIFO_BYTES = 768;

    static final int SLOT_PADDING = 128;

    /** Lays the FIFOs, the slots and the lines out one after another. */
    static Side at(long address, GpuLayout layout) {
      long slots = address + fifosBytes(layout);
      return new Side(address, slots, slots + slotsBytes(layout));
    }

    static long bytes(GpuLayout layout, boolean withLines) {
      long lines = withLines ? layout.lineBytes * GpuLayout.SLOTS * layout.channels : 0;
      return fifosBytes(layout) + slotsBytes(layout) + lines;
    }

    static long fifosBytes(GpuLayout layout) {
      return (long) FIFO_BYTES * layout.channels;
    }

    static long slotsBytes(GpuLayout layout) {
      return (layout.slotBytes + SLOT_PADDING) * GpuLayout.SLOTS * layout.channels;
    }
  }

  /**
   * Picks a call's protocol. LL and LL128 need no memory fence, but their flags cost bandwidth, so
   * they pay off only in a small call.
   */
  Protocol protocolFor(long callBytes) {
    if (callBytes <= MAX_LL_BYTES && protocols.contains(Protocol.LL)) {
      return Protocol.LL;
    }
    if (callBytes > MAX_LL128_BYTES && protocols.contains(Protocol.SIMPLE)) {
      return Protocol.SIMPLE;
    }
    return protocols.contains(Protocol.LL128) ? Protocol.LL128 : protocols.get(0);
  }

  /** Adds the fields from {@code format} to {@code lineBytes} of a struct Queue in program.h. */
  void describe(boolean sends, long callBytes, LongList queue) {
    Side side = sends ? outgoing : incoming;
    queue.add(protocolFor(callBytes).ordinal()).add(incoming.fifos()).add(outgoing.fifos());
    queue.add(side.slots()).add(layout.slotBytes).add(side.lines()).add(layout.lineBytes);
  }

  /** Whether the other end is a kernel of this process on this GPU. */
  boolean staysOnDevice() {
    return path == Path.DIRECT;
  }
}
