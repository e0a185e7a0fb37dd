package io.jccl.spi;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.text.StringEscapeUtils;
import org.jspecify.annotations.Nullable;

/**
 * What a communicator gives a transport: its settings, its log, host memory and the RDMA ports. It
 * is thread-safe. JCCL implements every method, so the defaults matter only to a fake in a
 * transport's own tests.
 */
public interface TransportContext {
  /**
   * Returns the value in force of a setting such as {@code MCCL_SOCKET_IFNAME}, as it was written,
   * wherever it came from. It is empty if the setting is unset and has no default.
   *
   * @param name one of JCCL's settings, or one of the transport's {@link Transport#ownSettings}
   * @throws IllegalArgumentException if no setting can have this name
   */
  String setting(String name);

  /**
   * Returns the parsed value of a setting, unless it is unset and has no default. A switch is a
   * {@code Boolean}, a count an {@code Integer}, a size a {@code Long} and a time a {@code
   * Duration}. Any other setting, and each of a transport's own, is a {@code String}.
   *
   * @throws IllegalArgumentException if no setting can have this name
   * @throws ClassCastException if the value has another type
   */
  default <T> Optional<T> setting(String name, Class<T> type) {
    throw new UnsupportedOperationException();
  }

  /** Returns whether a setting that is a switch is on. */
  default boolean isOn(String name) {
    return setting(name, Boolean.class).orElse(false);
  }

  /** Returns a setting's name, its value and where that came from, for a message. */
  default String describe(String name) {
    return name + "=" + quote(setting(name));
  }

  /**
   * Returns the names of the settings that some source has given a value, in alphabetical order.
   */
  default List<String> givenSettings() {
    return List.of();
  }

  /** Quotes, escapes and shortens text from outside the program, for one line of a message. */
  static String quote(String text) {
    String escaped = StringEscapeUtils.escapeJava(StringUtils.abbreviate(text, 200));
    return '"' + escaped.replace("\177", "\\u007F") + '"';
  }

  /** Logs a decision, which {@code MCCL_DEBUG=INFO} shows under the subsystem {@code NET}. */
  void info(String message);

  /**
   * Logs something that the user should fix. It shows at any {@code MCCL_DEBUG}, and once for each
   * text. If it quotes the error of a process that has no file descriptors left, JCCL adds the
   * remedy.
   */
  void warn(String message);

  /**
   * Returns whether the log shows a topic, which is a level of {@code MCCL_DEBUG} such as {@code
   * WARN}, or a subsystem of {@code MCCL_DEBUG_SUBSYS} such as {@code SHM}.
   *
   * @throws IllegalArgumentException if the topic is neither
   */
  default boolean logs(String topic) {
    return true;
  }

  /** Writes a line if the log {@linkplain #logs shows} the topic. */
  default void log(String topic, String message) {
    info(message);
  }

  /** Returns zeroed, page-aligned native memory, which the caller must close. */
  default HostMemory allocate(long bytes) {
    throw new UnsupportedOperationException();
  }

  /**
   * Finds the memory that JCCL has allocated around a range, so that a link can register or share
   * it and copy nothing. Other memory, and memory under 64 KiB, gives null. The caller does not own
   * the result, and must not close it. This allocates nothing.
   */
  default @Nullable HostMemory memoryAround(long address, long bytes) {
    return null;
  }

  /**
   * Returns the InfiniBand and RoCE ports that are active and that the settings allow, as folders
   * such as {@code /sys/class/infiniband/mlx5_0/ports/1}.
   *
   * @throws IOException if there is none, to say what was looked for and what was found
   */
  default List<Path> rdmaPorts() throws IOException {
    throw new UnsupportedOperationException();
  }

  /**
   * Returns whether the topology and the settings let one of the {@link #rdmaPorts} read a GPU's
   * memory to send it, or else write to it.
   */
  default boolean allowsGpuDirect(GpuMemory memory, Path rdmaPort, boolean sends) {
    return false;
  }
}
