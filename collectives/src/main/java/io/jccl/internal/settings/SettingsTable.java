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

  public static final Setting<Duration> SLOT_TIMEOUT =
      local(
          "JCCL_SLOT_TIMEOUT",
          ValueType.wholeSeconds(1, 7200),
          "20",
          "Seconds that Spark's driver waits for executors when slots are too few. Spark conf only.");

  public static final Setting<Optional<String>> HOST_ID =
      local(
          "JCCL_HOST_ID",
          ValueType.text("a name", 127).optional(),
          "",
          "The host that this process counts as on; %h is the host name, %e the executor id.");

  public static final Setting<Optional<String>> SUPERPOD_ID =
      local(
          "HCCL_LOGIC_SUPERPOD_ID",
          ValueType.text("a name", 127).optional(),
          "",
          "The superpod that this process is in; %h and %e as in JCCL_HOST_ID.");

  public static final Setting<Optional<SuperpodMap>> SUPERPOD_MAP =
      local(
          "JCCL_SUPERPOD_MAP",
          SuperpodMap.TYPE.optional(),
          "",
          "The superpod of each host, for processes that have no HCCL_LOGIC_SUPERPOD_ID.");

  public static final Setting<HcclAlgo> HCCL_ALGO =
      shared(
          "HCCL_ALGO",
          HcclAlgo.TYPE,
          "",
          "Forces the algorithms between servers and between superpods. Unset: the tuner picks.");

  public static final Setting<AllowedAlgorithms> MCCL_ALGO =
      shared(
          "MCCL_ALGO",
          AllowedAlgorithms.TYPE,
          "",
          "Limits what the tuner may pick at the levels that HCCL_ALGO does not force.");

  public static final Setting<Determinism> DETERMINISTIC =
      shared(
          "HCCL_DETERMINISTIC",
          ValueType.oneOf(Determinism.class),
          "false",
          "true: the same bits in every run of a set-up. strict: on any layout and size too.");

  static final List<String> EXPANSION_MODES =
      List.of(
          "HOST",
          "HOST_TS",
          "AI_CPU",
          "AICPU_TS",
          "AICPU_CacheDisable",
          "AIV",
          "CCU_MS",
          "CCU_SCHED");

  static final Setting<String> EXPANSION_MODE =
      local(
          "HCCL_OP_EXPANSION_MODE",
          new ValueType<>("one of " + String.join(", ", EXPANSION_MODES), mode -> mode),
          "",
          "Only checked, for HCCL's scripts: the host plans every call, and level2 always counts.");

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
