package io.jccl.internal.settings;

/** How data is laid out on a link, and how its arrival is made known. */
public enum Protocol {
  /** Plain data, announced after it is written. It has the most bandwidth. */
  SIMPLE("Simple"),
  /** A flag in every 8 bytes, so that data announces itself. */
  LL("LL"),
  /** A flag in every 128 bytes. */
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
