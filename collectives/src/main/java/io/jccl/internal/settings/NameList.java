package io.jccl.internal.settings;

import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.commons.lang3.Strings;

/** Lists of known names, separated by commas and in any letter case. */
final class NameList {
  private NameList() {}

  static String accepted(List<String> names) {
    return "names separated by commas, after ^ to exclude them: " + String.join(", ", names);
  }

  /** Which names the list allows: those in it, all others after a {@code ^}, or all if empty. */
  static Predicate<String> allowed(String text, String kind, List<String> names) {
    if (text.isEmpty()) {
      return name -> true;
    }
    Set<String> listed =
        items(Strings.CS.removeStart(text, "^")).stream()
            .map(item -> known(item, kind, names))
            .collect(Collectors.toSet());
    return name -> listed.contains(name) != text.startsWith("^");
  }

  /** The items that are not blank, of which there must be one. */
  static List<String> items(String list) {
    List<String> items =
        Arrays.stream(list.split(",")).map(String::strip).filter(item -> !item.isEmpty()).toList();
    if (items.isEmpty()) {
      throw new IllegalArgumentException("the list is empty");
    }
    return items;
  }

  /** The item as {@code names} spells it. */
  static String known(String item, String kind, List<String> names) {
    return names.stream()
        .filter(item::equalsIgnoreCase)
        .findAny()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "unknown %s %s; the nearest is %s"
                        .formatted(kind, Settings.quote(item), Nearest.to(item, names))));
  }
}
