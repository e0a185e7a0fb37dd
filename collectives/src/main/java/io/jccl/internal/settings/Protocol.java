package io.jccl.internal.settings;

/** NCCL's protocols, which say how data is laid out on a link and how its arrival is signalled. */
public enum Protocol {
  /** The data is plain, and is signalled after it is written. This has the most bandwidth. */
  SIMPLE("Simple"),
  /** Low latency: every 8 bytes hold a flag, so the data signals its own arrival. */
  LL("LL"),
  /** Every 128 bytes hold a flag, which wastes less bandwidth than LL. */
  LL128("LL128");

  private final String label;

  Protocol(String label) {
    this.label = label;
  }

  /** The name as {@code MCCL_PROTO} spells it. */
  @Override
  public String toString() {
    return label;
  }
}
