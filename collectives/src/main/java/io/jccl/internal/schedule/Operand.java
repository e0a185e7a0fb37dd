package io.jccl.internal.schedule;

/** Where an {@link Op} reads or writes its block. */
public sealed interface Operand {

  /**
   * The block's range in the caller's input or output, which are one in a call that runs in place.
   */
  enum User implements Operand {
    INPUT,
    OUTPUT
  }

  /** Temporary memory for one block. A schedule numbers its slots from 0. */
  record Scratch(int slot) implements Operand {}

  /** The stream to or from a peer. Lanes are parallel streams between the same pair of ranks. */
  record Wire(int peer, int lane) implements Operand {
    /**
     * This peer stands for a network that reduces (CollNet). The ranks that use one of its lanes
     * all send the same blocks, and each then receives those blocks reduced over them all.
     */
    public static final int NETWORK = -1;

    public boolean isNetwork() {
      return peer == NETWORK;
    }
  }
}
