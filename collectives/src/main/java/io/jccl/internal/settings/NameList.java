package io.jccl.internal.settings;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.Strings;

/** Parses lists of known names in any letter case, separated by commas, semicolons or spaces. */
final class NameList {
  /** NCCL's lists may have an entry for each of these, as in {@code Ring;allreduce:Tree}. */
  private static final List<String> NCCL_OPERATORS =
      List.of("Broadcast", "Reduce", "AllGather", "ReduceScatter", "AllReduce");

  private NameList() {}

  static String accepted(List<String> names) {
    return "names separated by commas, after ^ to exclude them: " + String.join(", ", names);
  }

  /**
   * Returns the type of a list that allows some of the choices, which are spelled as by {@code
   * toString}.
   *
   * @param kind what error messages call a choice
   * @param ofNccl NCCL's own names, each with the name that it has here, or an empty one if none
   */
  static <E> ValueType<List<E>> allowing(List<E> choices, String kind, Map<String, String> ofNccl) {
    List<String> names = choices.stream().map(Object::toString).toList();
    return new ValueType<>(accepted(names), text -> allowed(text, kind, choices))
        .correcting(text -> fromNccl(text, kind, names, ofNccl))
        .correcting(NameList::withCommas);
  }

  /**
   * Rewrites every separator as a comma. A trace records a value without its white space, which
   * would join the names of a list that only spaces separate.
   */
  private static Optional<Correction> withCommas(String text) {
    return text.isEmpty() ? Optional.empty() : Correction.silent(String.join(",", items(text)));
  }

  /** Which choices the list allows: those in it, all others after a {@code ^}, or all if empty. */
  private static <E> List<E> allowed(String text, String kind, List<E> choices) {
    if (text.isEmpty()) {
      return choices;
    }
    List<String> listed = listed(text, kind, choices.stream().map(Object::toString).toList());
    return choices.stream()
        .filter(one -> listed.contains(one.toString()) != text.startsWith("^"))
        .toList();
  }

  /** A list that starts with {@code ^} may repeat that mark before each name. */
  private static List<String> listed(String text, String kind, List<String> names) {
    boolean excludes = text.startsWith("^");
    return items(Strings.CS.removeStart(text, "^")).stream()
        .map(item -> known(excludes ? Strings.CS.removeStart(item, "^") : item, kind, names))
        .toList();
  }

  /** Rewrites a list that only NCCL takes into one for {@link #allowed}. */
  private static Optional<Correction> fromNccl(
      String text, String kind, List<String> names, Map<String, String> ofNccl) {
    List<String> all = Stream.concat(names.stream(), ofNccl.keySet().stream().sorted()).toList();
    List<String> reasons = new ArrayList<>();
    List<String> general = new ArrayList<>();
    for (String entry : text.split(";", -1)) {
      String[] sides = entry.split(":", 2);
      if (sides.length == 2) {
        String operator = known(sides[0].strip(), "operator", NCCL_OPERATORS);
        listed(sides[1].strip(), kind, all);
        reasons.add("has an entry for %s alone, which JCCL cannot follow".formatted(operator));
      } else if (!entry.isBlank()) {
        general.add(entry.strip());
      }
    }
    String list = String.join(",", general);
    List<String> kept = new ArrayList<>();
    for (String name : list.isEmpty() ? List.<String>of() : listed(list, kind, all)) {
      String ours = ofNccl.getOrDefault(name, name);
      if (ours.isEmpty()) {
        reasons.add("names %s, which only NCCL has".formatted(name));
      } else {
        kept.add(ours);
        if (!ours.equals(name)) {
          reasons.add("names %s, a form of %s".formatted(name, ours));
        }
      }
    }
    String mark = list.startsWith("^") && !kept.isEmpty() ? "^" : "";
    return reasons.isEmpty()
        ? Optional.empty()
        : Correction.withWarning(
            reasons.stream().distinct().collect(Collectors.joining(", and ")),
            mark + kept.stream().distinct().collect(Collectors.joining(",")));
  }

  /**
   * Returns the items that are not blank, and throws if there is none. Spaces after a {@code ^} are
   * dropped.
   */
  static List<String> items(String list) {
    List<String> items =
        Arrays.stream(list.replaceAll("\\^ +", "^").split("[,;\\h]"))
            .filter(item -> !item.isEmpty())
            .toList();
    if (items.isEmpty()) {
      throw new IllegalArgumentException("the list is empty");
    }
    return items;
  }

  /**
   * Returns the item as {@code names} spells it, or throws an error that suggests the nearest name.
   */
  static String known(String item, String kind, List<String> names) {
    return names.stream()
        .filter(item::equalsIgnoreCase)
        .findAny()
        .orElseThrow(() -> Spelling.unknown(kind, item, names));
  }
}
