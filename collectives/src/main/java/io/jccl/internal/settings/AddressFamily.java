package io.jccl.internal.settings;

/** The values of {@code MCCL_SOCKET_FAMILY}. */
public enum AddressFamily {
  AF_INET,
  AF_INET6
}
