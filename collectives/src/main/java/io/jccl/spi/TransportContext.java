package io.jccl.spi;

/** What a communicator gives a transport that it starts. JCCL implements this. Thread-safe. */
public interface TransportContext {
  /**
   * The value in force of a setting such as {@code MCCL_SOCKET_IFNAME}, as it was written, wherever
   * it came from. Empty if it is unset and has no default.
   *
   * @throws IllegalArgumentException if no setting has this name
   */
  String setting(String name);

  /** Logs a decision, which {@code MCCL_DEBUG=INFO} shows under the subsystem {@code NET}. */
  void info(String message);

  /** Logs something that the user should fix. */
  void warn(String message);
}
