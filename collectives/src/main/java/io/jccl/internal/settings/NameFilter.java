package io.jccl.internal.settings;

import java.util.Arrays;
import java.util.List;
import org.apache.commons.lang3.Strings;

/**
 * A list filter: an optional {@code ^} (keep what does not match), an optional {@code =} (whole
 * names, not prefixes), then items separated by commas. Both marks govern the whole list.
 */
public record NameFilter(boolean excludes, boolean exact, List<String> items) {
  static final ValueType<NameFilter> TYPE =
      new ValueType<>(
          "prefixes separated by commas, after ^ to exclude them and = for whole names",
          NameFilter::parse);

  private static NameFilter parse(String text) {
    String afterCaret = Strings.CS.removeStart(text, "^").strip();
    String list = Strings.CS.removeStart(afterCaret, "=");
    List<String> items =
        Arrays.stream(list.split(",")).map(String::strip).filter(item -> !item.isEmpty()).toList();
    if (items.isEmpty()) {
      throw new IllegalArgumentException("the list is empty");
    }
    if (list.contains("^") || list.contains("=")) {
      throw new IllegalArgumentException("^ and = go at the very start, in that order");
    }
    return new NameFilter(text.startsWith("^"), afterCaret.startsWith("="), items);
  }

  public boolean keeps(String name) {
    return excludes
        != items.stream().anyMatch(item -> exact ? name.equals(item) : name.startsWith(item));
  }

  @Override
  public String toString() {
    return (excludes ? "^" : "") + (exact ? "=" : "") + String.join(",", items);
  }
}
