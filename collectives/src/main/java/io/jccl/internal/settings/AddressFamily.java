package io.jccl.internal.settings;

import java.util.List;

/** The values of {@code MCCL_SOCKET_FAMILY}. */
public enum AddressFamily {
  AF_INET,
  AF_INET6;

  static final ValueType<AddressFamily> TYPE =
      ValueType.oneOf(List.of(values()))
          .alias("AF_INET", "AF_INET4", "INET", "INET4", "IPv4")
          .alias("AF_INET6", "INET6", "IPv6")
          .alias("", "AF_UNSPEC");
}
