package io.jccl.internal.schedule;

/** Where an {@link Op} reads or writes its block. */
public sealed interface Operand {

  /** The block's range of a buffer that the caller gave. In place, the two are the same memory. */
  enum User implements Operand {
    INPUT,
    OUTPUT
  }

  /** Staging memory for one block, numbered from 0 within a schedule. */
  record Scratch(int slot) implements Operand {}

  /** The link to or from a peer. */
  record Wire(int peer, int lane) implements Operand {
    /**
     * The peer that stands for a network that reduces. The ranks that use one of its lanes all send
     * the same blocks, and each then receives those blocks reduced over them all.
     */
    public static final int NETWORK = -1;

    public boolean isNetwork() {
      return peer == NETWORK;
    }
  }
}
