package io.jccl.transports.bootstrap;

import io.netty.util.NetUtil;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.math.NumberUtils;

/**
 * Where a process listens: one address per interface, best first. No host name is ever looked up.
 */
record Endpoint(List<InetSocketAddress> addresses) {

  /** Reads what {@link #toString} wrote, or throws {@link IllegalArgumentException}. */
  static Endpoint parse(String text) {
    return new Endpoint(Arrays.stream(text.split(",", -1)).map(Endpoint::parseAddress).toList());
  }

  private static InetSocketAddress parseAddress(String text) {
    InetAddress address =
        NetUtil.createInetAddressFromIpAddressString(StringUtils.substringBeforeLast(text, ":"));
    int port = NumberUtils.toInt(StringUtils.substringAfterLast(text, ":"), -1);
    // The text stays out of the message, for in a damaged unique id it may hold the secret.
    if (address == null || port < 0) {
      throw new IllegalArgumentException("not an IP address and a port");
    }
    return new InetSocketAddress(address, port);
  }

  /** Returns the same addresses, rotated so that the one at this index comes first. */
  Endpoint startingAt(int index) {
    List<InetSocketAddress> rotated = new ArrayList<>(addresses);
    Collections.rotate(rotated, -index);
    return new Endpoint(rotated);
  }

  /**
   * Returns a peer's endpoint without the IP addresses that this process's endpoint, {@code own},
   * has too. Such an address, as of loopback or a container bridge, would lead to this host and not
   * to the peer's. If all addresses are shared, all are kept.
   */
  Endpoint withoutAddressesOf(Endpoint own) {
    List<InetAddress> local = own.addresses.stream().map(InetSocketAddress::getAddress).toList();
    List<InetSocketAddress> foreign =
        addresses.stream().filter(address -> !local.contains(address.getAddress())).toList();
    return foreign.isEmpty() ? this : new Endpoint(foreign);
  }

  static String format(InetSocketAddress address) {
    return NetUtil.toSocketAddressString(
        NetUtil.toAddressString(address.getAddress()), address.getPort());
  }

  @Override
  public String toString() {
    return addresses.stream().map(Endpoint::format).collect(Collectors.joining(","));
  }
}
