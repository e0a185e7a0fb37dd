package io.jccl.internal.settings;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The TCP ports to listen on.
 *
 * @param ports in rising order. The single port 0 lets the system pick any free one.
 */
public record PortRange(List<Integer> ports) {
  private static final int LAST_PORT = 65535;

  /** HCCL takes this many ports from {@code HCCL_IF_BASE_PORT} on. */
  private static final int PORTS_FROM_BASE = 32;

  private static final PortRange ANY = new PortRange(List.of(0));
  private static final Pattern FORM = Pattern.compile("(\\d{1,5})(?: *[-:] *(\\d{1,5}))?");

  static final ValueType<PortRange> TYPE =
      new ValueType<>(
          "ports or FIRST-LAST ranges within 1 to 65535, separated by commas, or auto",
          PortRange::parse);

  static final ValueType<PortRange> FROM_BASE =
      ValueType.integer(1024, 65520)
          .map(base -> parse(base + "-" + Math.min(LAST_PORT, base + PORTS_FROM_BASE - 1)));

  private static PortRange parse(String text) {
    if (text.equalsIgnoreCase("auto")) {
      return ANY;
    }
    BitSet ports = new BitSet();
    for (String item : text.split(",", -1)) {
      Matcher range = FORM.matcher(item.strip());
      ValueType.require(range.matches());
      int first = Integer.parseInt(range.group(1));
      int last = range.group(2) == null ? first : Integer.parseInt(range.group(2));
      ValueType.require(1 <= first && first <= last && last <= LAST_PORT);
      ports.set(first, last + 1);
    }
    return new PortRange(ports.stream().boxed().toList());
  }

  /** The setting that decides on the ports: the first of these three that has a value. */
  public static Optional<Setting<Optional<PortRange>>> settingIn(Settings settings) {
    return List.of(
            SettingsTable.PORT_RANGE,
            SettingsTable.HCCL_HOST_SOCKET_PORT_RANGE,
            SettingsTable.HCCL_IF_BASE_PORT)
        .stream()
        .filter(setting -> settings.get(setting).isPresent())
        .findFirst();
  }

  /** The ports that the settings allow. */
  public static PortRange in(Settings settings) {
    return settingIn(settings).flatMap(settings::get).orElse(ANY);
  }

  public boolean isAny() {
    return equals(ANY);
  }

  @Override
  public String toString() {
    if (isAny()) {
      return "auto";
    }
    List<String> ranges = new ArrayList<>();
    int start = 0;
    for (int end = 1; end <= ports.size(); end++) {
      if (end == ports.size() || ports.get(end) > ports.get(end - 1) + 1) {
        ranges.add(ports.get(start) + "-" + ports.get(end - 1));
        start = end;
      }
    }
    return String.join(",", ranges);
  }
}
