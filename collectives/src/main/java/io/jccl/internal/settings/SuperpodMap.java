package io.jccl.internal.settings;

import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/** Says which superpod a host is in, as in {@code rack1-*=east,rack2-*=west}. */
public record SuperpodMap(List<Entry> entries) {
  static final ValueType<SuperpodMap> TYPE =
      new ValueType<>(
          "HOST=SUPERPOD pairs separated by commas, where HOST may have one * for any text",
          text -> new SuperpodMap(Arrays.stream(text.split(",", -1)).map(Entry::parse).toList()));

  /** One pair of the map. */
  public record Entry(String hosts, String superpod) {
    private static Entry parse(String pair) {
      String[] sides = pair.split("=", -1);
      if (sides.length != 2 || sides[0].isBlank() || sides[1].isBlank()) {
        throw new IllegalArgumentException(Settings.quote(pair) + " is not HOST=SUPERPOD");
      }
      if (sides[0].indexOf('*') != sides[0].lastIndexOf('*')) {
        throw new IllegalArgumentException(Settings.quote(sides[0]) + " has more than one *");
      }
      return new Entry(sides[0].strip(), sides[1].strip());
    }

    private boolean covers(String host) {
      int star = hosts.indexOf('*');
      return star < 0
          ? host.equals(hosts)
          : host.startsWith(hosts.substring(0, star))
              && host.substring(star).endsWith(hosts.substring(star + 1));
    }
  }

  /** The first entry that covers the host decides. */
  Optional<String> superpodOf(String host) {
    return entries.stream().filter(entry -> entry.covers(host)).map(Entry::superpod).findFirst();
  }

  @Override
  public String toString() {
    return entries.stream()
        .map(entry -> entry.hosts() + "=" + entry.superpod())
        .collect(Collectors.joining(","));
  }
}
