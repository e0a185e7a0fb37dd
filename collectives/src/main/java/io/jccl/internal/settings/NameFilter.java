package io.jccl.internal.settings;

import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.Strings;

/**
 * NCCL's filter for names of interfaces and adapters: an optional {@code ^} (keep what does not
 * match), an optional {@code =} (match whole names, not prefixes), and then items separated by
 * commas. Both marks apply to the whole list.
 */
public record NameFilter(boolean excludes, boolean exact, List<String> items) {
  private static final String MARKS = "after ^ to exclude them and = for whole names";

  static final ValueType<NameFilter> INTERFACES =
      new ValueType<>(
          "prefixes or subnets separated by commas, " + MARKS,
          text -> parse(text, NameFilter::checkInterface));

  static final ValueType<NameFilter> ADAPTERS =
      new ValueType<>(
          "prefixes, each with :PORT if you like, separated by commas, " + MARKS,
          text -> parse(text, NameFilter::checkAdapter));

  /** The marks may come in either order, and every item may repeat those of the first. */
  private static NameFilter parse(String text, Consumer<String> checkItem) {
    String marks = text.substring(0, text.length() - StringUtils.stripStart(text, "^= ").length());
    boolean exact = marks.contains("=");
    List<String> items = new ArrayList<>();
    for (String written : NameList.items(text.substring(marks.length()))) {
      String item = StringUtils.stripStart(written, marks);
      if (item.contains("^") || item.contains("=")) {
        throw new IllegalArgumentException("^ and = go at the very start, for the whole list");
      }
      // An item is a prefix anyway, so a shell's star after it adds nothing.
      item = exact ? item : Strings.CS.removeEnd(item, "*");
      checkItem.accept(item);
      items.add(item);
    }
    return new NameFilter(marks.contains("^"), exact, List.copyOf(items));
  }

  private static void checkInterface(String item) {
    if (isSubnet(item)) {
      Subnet.parse(item);
    } else if (!item.matches("[!-~&&[^;*\"'$`{]]+")) {
      throw new IllegalArgumentException(Settings.quote(item) + " is not the start of a name");
    }
  }

  private static void checkAdapter(String item) {
    if (!item.matches("[\\w.-]+(:[1-9]\\d{0,2})?")) {
      throw new IllegalArgumentException(Settings.quote(item) + " is not NAME or NAME:PORT");
    }
  }

  /** Linux allows no slash in the name of an interface. */
  private static boolean isSubnet(String item) {
    return item.contains("/");
  }

  /** Whether the filter keeps this address of the interface with this name. */
  public boolean keeps(String name, InetAddress address) {
    return excludes
        != items.stream()
            .anyMatch(
                item ->
                    isSubnet(item) ? Subnet.parse(item).contains(address) : matches(item, name));
  }

  /** Whether the filter keeps this port of an adapter. An item without a port matches all ports. */
  public boolean keeps(String name, int port) {
    return excludes
        != items.stream().anyMatch(item -> matches(Strings.CS.removeEnd(item, ":" + port), name));
  }

  private boolean matches(String item, String name) {
    return exact ? name.equals(item) : name.startsWith(item);
  }

  @Override
  public String toString() {
    return (excludes ? "^" : "") + (exact ? "=" : "") + String.join(",", items);
  }
}
