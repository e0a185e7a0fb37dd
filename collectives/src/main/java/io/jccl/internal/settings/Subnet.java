package io.jccl.internal.settings;

import java.math.BigInteger;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The addresses that share their first bits with one, as in {@code 10.1.0.0/16}. */
record Subnet(InetAddress base, int prefixBits) {
  private static final Pattern FORM = Pattern.compile("([\\p{XDigit}:.]+)/(\\d{1,3})");

  static Subnet parse(String text) {
    Matcher form = FORM.matcher(text);
    if (!form.matches()) {
      throw notASubnet(text);
    }
    String address = form.group(1);
    try {
      // In brackets the JDK takes only a literal, and never asks a name server. It gives the
      // mapped form of an IPv4 address back as IPv4.
      InetAddress base =
          InetAddress.getByName("[" + (address.contains(":") ? "" : "::ffff:") + address + "]");
      int prefixBits = Integer.parseInt(form.group(2));
      boolean isWhole = address.contains(":") || address.contains(".");
      if (!isWhole || prefixBits > Byte.SIZE * base.getAddress().length) {
        throw notASubnet(text);
      }
      return new Subnet(base, prefixBits);
    } catch (UnknownHostException e) {
      throw notASubnet(text);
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
