package io.jccl.internal.settings;

import java.math.BigInteger;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;

/** An IP subnet in CIDR notation, such as {@code 10.1.0.0/16}. */
record Subnet(InetAddress base, int prefixBits) {
  private static final Pattern FORM = Pattern.compile("([\\p{XDigit}:.]+)/(\\d{1,3})");

  /**
   * Parses one address. It drops a scope such as {@code %eth0}, since the address identifies the
   * interface.
   */
  static final ValueType<InetAddress> ADDRESS =
      new ValueType<>(
          "an IPv4 or IPv6 address",
          text ->
              literal(StringUtils.substringBefore(text, '%'))
                  .orElseThrow(IllegalArgumentException::new));

  static Subnet parse(String text) {
    Matcher form = FORM.matcher(text);
    if (!form.matches()) {
      throw notASubnet(text);
    }
    InetAddress base = literal(form.group(1)).orElseThrow(() -> notASubnet(text));
    int prefixBits = Integer.parseInt(form.group(2));
    if (prefixBits > Byte.SIZE * base.getAddress().length) {
      throw notASubnet(text);
    }
    return new Subnet(base, prefixBits);
  }

  private static Optional<InetAddress> literal(String address) {
    if (!address.matches("[\\p{XDigit}:.]+") || !StringUtils.containsAny(address, ":.")) {
      return Optional.empty();
    }
    try {
      // In brackets the JDK takes only a literal, and never asks a name server. It gives the
      // mapped form of an IPv4 address back as IPv4.
      return Optional.of(
          InetAddress.getByName("[" + (address.contains(":") ? "" : "::ffff:") + address + "]"));
    } catch (UnknownHostException e) {
      return Optional.empty();
    }
  }

  private static IllegalArgumentException notASubnet(String text) {
    return new IllegalArgumentException(
        Settings.quote(text) + " is not a subnet such as 10.1.0.0/16 or fd00::/8");
  }

  boolean contains(InetAddress address) {
    byte[] ours = base.getAddress();
    byte[] theirs = address.getAddress();
    return ours.length == theirs.length
        && new BigInteger(1, ours).xor(new BigInteger(1, theirs)).bitLength()
            <= Byte.SIZE * ours.length - prefixBits;
  }
}
