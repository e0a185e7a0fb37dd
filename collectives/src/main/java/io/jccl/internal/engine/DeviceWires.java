package io.jccl.internal.engine;

import io.jccl.internal.memory.Region;
import org.jspecify.annotations.Nullable;

/** Gives a {@link DeviceProgram} its connections, and the figures that all ranks cut calls by. */
public interface DeviceWires {
  long NO_LOAN = Long.MIN_VALUE;

  /** This rank's end of a connection, as the kernel sees it. */
  interface End {
    /** Adds a queue's words from {@code format} to {@code lineBytes}; see program.h. */
    void describe(boolean sends, long callBytes, Words queue);

    /** The rank that a wait is for. */
    int peer();

    /** Whether the other end is a kernel of this process on this GPU. */
    boolean staysOnDevice();
  }

  /** Starts to open the connection on first use, and returns null until it is open. */
  @Nullable End poll(int peer, int lane);

  /**
   * What to add to an address for the peer to read it in place, or {@link #NO_LOAN}.
   *
   * @param region null for scratch memory
   */
  long loanShift(End end, @Nullable Region region, long callBytes, boolean usesCollNet);

  int channelsFor(long callBytes);

  long pieceBytes();
}
