package io.jccl.transports.ib;

/**
 * The attributes by which a queue pair reaches its peer.
 *
 * @param mtu the largest packet, as a value of {@code ibv_mtu}: 1 is 256 bytes, and 5 is 4096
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

  /** The native calls take and give the attributes as an array, in the order of the components. */
  static PathAttributes of(int[] fields) {
    return new PathAttributes(
        fields[0], fields[1], fields[2], fields[3], fields[4], fields[5], fields[6], fields[7]);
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
