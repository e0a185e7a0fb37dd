package io.jccl.transports.ib;

/**
 * The attributes by which a queue pair reaches its peer.
 *
 * @param gidIndex the index of the address (GID) to send from, or {@link #LOCAL} if packets go by
 *     the peer's local id (LID) alone, with no global route header and so no traffic class
 */
record PathAttributes(
    int port,
    int mtu,
    int peerLid,
    int gidIndex,
    int serviceLevel,
    int trafficClass,
    int timeout,
    int retries) {
  static final int LOCAL = -1;
  static final int FIELDS = 8;

  static PathAttributes of(int[] at) {
    return new PathAttributes(at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7]);
  }

  int[] fields() {
    return new int[] {port, mtu, peerLid, gidIndex, serviceLevel, trafficClass, timeout, retries};
  }

  @Override
  public String toString() {
    String route =
        gidIndex == LOCAL
            ? "LID " + peerLid
            : "GID index %s, traffic class %s".formatted(gidIndex, trafficClass);
    return "%s, service level %s, timeout %s, retry count %s, MTU %s"
        .formatted(route, serviceLevel, timeout, retries, 128 << mtu);
  }
}
