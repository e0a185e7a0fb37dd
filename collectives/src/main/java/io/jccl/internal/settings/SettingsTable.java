package io.jccl.internal.settings;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/** Every setting, declared once. The parser, the listing and the docs all follow this table. */
public final class SettingsTable {
  private static final List<Setting<?>> ROWS = new ArrayList<>();

  public static final Setting<Optional<String>> CONF_FILE =
      local(
          "MCCL_CONF_FILE",
          ValueType.text("a path", 4096).optional(),
          "",
          "A file of NAME=value lines, read before /etc/mccl.conf.");

  public static final Setting<Optional<NameFilter>> SOCKET_IFNAME =
      local(
          "MCCL_SOCKET_IFNAME",
          NameFilter.TYPE.optional(),
          "",
          "The network interfaces to use. Unset: ib*, else all but docker* and lo, else those.");

  public static final Setting<Optional<DebugLevel>> DEBUG =
      local(
          "MCCL_DEBUG",
          ValueType.oneOf(DebugLevel.class).optional(),
          "",
          "What to print: the version, then failures, then set-up decisions, then every call.");

  public static final Setting<Boolean> P2P_DISABLE =
      shared(
          "MCCL_P2P_DISABLE",
          ValueType.toggle(),
          "0",
          "Turns off direct access between ranks of one JVM.");

  public static final Setting<Boolean> SHM_DISABLE =
      shared(
          "MCCL_SHM_DISABLE",
          ValueType.toggle(),
          "0",
          "Turns off shared memory, so that processes of one host use the network.");

  public static final Setting<Optional<Long>> BUFFSIZE =
      shared(
          "MCCL_BUFFSIZE",
          ValueType.bytes(1024, 256 << 20).optional(),
          "",
          "The staging buffer per link and direction. Unset: 4M (1M on ARM), less on a full host.");

  public static final Setting<Duration> CONNECT_TIMEOUT =
      local(
          "HCCL_CONNECT_TIMEOUT",
          ValueType.wholeSeconds(1, 7200),
          "120",
          "Seconds to wait for the other ranks to join, and for a link to open.");

  public static final Setting<Duration> EXEC_TIMEOUT =
      local(
          "HCCL_EXEC_TIMEOUT",
          ValueType.seconds(Integer.MAX_VALUE),
          "1836",
          "Seconds that a call may wait for its peers without progress; 0 is for ever.");

  public static final Setting<Optional<String>> HOST_ID =
      local(
          "JCCL_HOST_ID",
          ValueType.text("a name", 127).optional(),
          "",
          "The host that this process counts as on; %h is the host name, %e the executor id.");

  private SettingsTable() {}

  public static List<Setting<?>> all() {
    return Collections.unmodifiableList(ROWS);
  }

  private static <T> Setting<T> local(String name, ValueType<T> type, String unset, String help) {
    return add(new Setting<>(name, type, unset, false, help));
  }

  private static <T> Setting<T> shared(String name, ValueType<T> type, String unset, String help) {
    return add(new Setting<>(name, type, unset, true, help));
  }

  private static <T> Setting<T> add(Setting<T> setting) {
    ROWS.add(setting);
    return setting;
  }
}
