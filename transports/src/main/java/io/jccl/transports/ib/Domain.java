package io.jccl.transports.ib;

import io.jccl.internal.machine.Port;
import io.jccl.internal.machine.Port.Gid;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.presets.Posix;
import java.io.IOException;

/** A port that one communicator has opened, with its protection domain. Thread-safe. */
final class Domain implements AutoCloseable {
  private static final int EPERM = 1;
  private static final int EBADF = 9;
  private static final int ENOMEM = 12;
  private static final int LONGEST_TIMEOUT = 31;

  final Verbs verbs;
  final Port port;
  final Settings settings;
  final long handle;
  final Gid gid;
  final Address address;

  Domain(Verbs verbs, Port port, Settings settings) throws IOException {
    this.verbs = verbs;
    this.port = port;
    this.settings = settings;
    gid = Address.gidOf(port, settings);
    handle = verbs.openDomain(port.adapter());
    if (handle < 0) {
      throw new IOException(
          "cannot open %s: %s. It needs the adapter's provider (ibverbs-providers), and /dev/infiniband, which a container must be given"
              .formatted(port, Posix.errorText((int) -handle)));
    }
    int[] values = new int[3];
    int result = verbs.queryPort(handle, port.number(), values);
    if (result < 0) {
      verbs.closeDomain(handle);
    }
    Posix.check(result, "cannot query " + port);
    address =
        new Address(
            port.isRoce(), port.isRoce() || values[2] != 0, values[0], values[1], gid.bytes());
  }

  Path pathTo(Address peer) {
    int timeout = settings.get(SettingsTable.IB_TIMEOUT);
    boolean global = address.routesGloballyTo(peer);
    return new Path(
        port.number(),
        Math.min(address.mtu(), peer.mtu()),
        peer.lid(),
        global ? gid.index() : Path.LOCAL,
        settings.get(SettingsTable.IB_SL),
        global ? settings.get(SettingsTable.IB_TC) : 0,
        timeout > LONGEST_TIMEOUT ? 0 : timeout,
        settings.get(SettingsTable.IB_RETRY_CNT));
  }

  /** What to look at when a peer cannot be reached. */
  String addressAdvice() {
    return port.isRoce()
        ? "Packets leave from GID %s. %s".formatted(gid, Address.gidAdvice(port))
        : "Check that MCCL_IB_HCA chooses ports of one fabric on all hosts";
  }

  Region register(long start, long bytes) throws IOException {
    return regionOf(verbs.registerMemory(handle, start, bytes), bytes);
  }

  /** Only a kernel and a driver that know dma-buf get as far as to refuse a bad descriptor. */
  boolean supportsDmaBuf() {
    return verbs.registerDmaBuf(handle, -1, 0, 0) == -EBADF;
  }

  Region registerDmaBuf(int fd, long start, long bytes) throws IOException {
    return regionOf(verbs.registerDmaBuf(handle, fd, start, bytes), bytes);
  }

  private Region regionOf(long registered, long bytes) throws IOException {
    pinned(registered, "register " + bytes + " bytes");
    return new Region(registered, verbs.localKey(registered), verbs.remoteKey(registered));
  }

  void deregister(Region region) {
    verbs.deregister(region.handle());
  }

  /** Checks the result of a call that locks memory, as making a queue does too. */
  long pinned(long result, String action) throws IOException {
    if (result >= 0) {
      return result;
    }
    String advice =
        result == -ENOMEM || result == -EPERM
            ? ". RDMA locks its memory: set `ulimit -l unlimited` for this process (memlock in limits.conf, LimitMEMLOCK=infinity for systemd, --ulimit memlock=-1 for Docker)"
            : "";
    throw new IOException(
        "cannot %s on %s: %s%s".formatted(action, port, Posix.errorText((int) -result), advice));
  }

  @Override
  public void close() {
    verbs.closeDomain(handle);
  }
}
