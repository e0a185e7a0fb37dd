package io.jccl.internal.settings;

import static io.jccl.internal.settings.Settings.quote;

import io.jccl.internal.algorithm.NamedAlgorithm;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.settings.HcclAlgo.Levels;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Reads {@code HCCL_ALGO} as strictly as HCCL does: spaces are dropped, and names are exact. */
final class HcclAlgoParser {
  private static final List<String> LEVELS = List.of("level0", "level1", "level2", "level3");

  private static final List<NamedAlgorithm> FORCEABLE =
      Arrays.stream(NamedAlgorithm.values()).filter(NamedAlgorithm::isInHcclAlgo).toList();

  private static final List<String> ALGORITHMS =
      Stream.concat(FORCEABLE.stream().map(NamedAlgorithm::toString), Stream.of("NA", "null"))
          .toList();

  private static final List<String> OPERATORS =
      Stream.concat(
              HcclAlgo.OPERATORS.stream().map(HcclAlgo::nameOf),
              Stream.of("send", "receive", "sendrecv"))
          .toList();

  private final Map<Operator, Levels> entries = new HashMap<>();
  private final List<String> warnings = new ArrayList<>();

  private HcclAlgoParser() {}

  static HcclAlgo parse(String written) {
    HcclAlgoParser parser = new HcclAlgoParser();
    String text = written.replace(" ", "");
    if (!text.isEmpty()) {
      parser.readEntries(split(text, "/", -1));
    }
    return new HcclAlgo(Map.copyOf(parser.entries), parser.warnings.stream().distinct().toList());
  }

  private void readEntries(List<String> parts) {
    List<String> globals = parts.stream().filter(part -> !part.contains("=")).toList();
    if (globals.isEmpty()) {
      parts.forEach(this::readOperatorEntry);
    } else if (parts.size() == 1) {
      Levels levels = readLevels(parts.get(0));
      HcclAlgo.OPERATORS.forEach(operator -> entries.put(operator, levels));
    } else if (globals.size() > 1) {
      throw bad("%s is a second entry for all operators", quote(globals.get(1)));
    } else {
      throw bad("%s is for all operators, so it must be the only entry", quote(globals.get(0)));
    }
  }

  private void readOperatorEntry(String entry) {
    List<String> sides = split(entry, "=", 2);
    String name = known("operator", sides.get(0), OPERATORS);
    Levels levels = readLevels(sides.get(1));
    if (levels.flat()) {
      throw bad("level0:null cannot be in an entry for one operator, as in %s", quote(entry));
    }
    HcclAlgo.OPERATORS.stream()
        .filter(operator -> HcclAlgo.nameOf(operator).equals(name))
        .findFirst()
        .ifPresentOrElse(
            operator -> entries.put(operator, levels),
            () -> ignore("the entry for " + name, "point-to-point calls have no algorithm"));
  }

  private Levels readLevels(String text) {
    Map<String, String> names = new HashMap<>();
    for (String item : split(text, ";", -1)) {
      if (!item.contains(":")) {
        throw bad("%s is not LEVEL:ALGORITHM", quote(item));
      }
      List<String> sides = split(item, ":", 2);
      String level = known("level", sides.get(0), LEVELS);
      for (NamedAlgorithm entry : NamedAlgorithm.values()) {
        if (!entry.isInHcclAlgo() && sides.get(1).equalsIgnoreCase(entry.toString())) {
          throw bad(
              "unknown algorithm %s; it is chosen with MCCL_ALGO=%s", quote(sides.get(1)), entry);
        }
      }
      if (names.put(level, known("algorithm", sides.get(1), ALGORITHMS)) != null) {
        throw bad("%s is given twice in %s", level, quote(text));
      }
    }
    algorithmAt(names, "level0")
        .ifPresent(entry -> ignore("level0:" + entry, "level0 takes only NA or null"));
    Optional<NamedAlgorithm> level1 = algorithmAt(names, "level1");
    return new Levels(
        "null".equals(names.get("level0")),
        level1,
        algorithmAt(names, "level2").filter(level2 -> actsAtLevel2(level2, level1)));
  }

  private boolean actsAtLevel2(NamedAlgorithm level2, Optional<NamedAlgorithm> level1) {
    if (level1.filter(NamedAlgorithm::isAhc).isPresent()) {
      ignore("level2:" + level2, "level1:" + level1.get() + " covers level2 as well");
      return false;
    }
    if (HcclAlgo.OPERATORS.stream().noneMatch(operator -> level2.serves(operator, 2))) {
      ignore("level2:" + level2, "it does not run between superpods");
      return false;
    }
    return true;
  }

  private static Optional<NamedAlgorithm> algorithmAt(Map<String, String> names, String level) {
    return FORCEABLE.stream().filter(entry -> entry.toString().equals(names.get(level))).findAny();
  }

  private void ignore(String part, String reason) {
    warnings.add("HCCL_ALGO: %s is ignored, since %s".formatted(part, reason));
  }

  private static List<String> split(String text, String separator, int most) {
    List<String> parts = List.of(text.split(separator, most));
    int empty = parts.indexOf("");
    if (empty >= 0) {
      String where = empty == 0 ? "before" : empty == parts.size() - 1 ? "after" : "between two";
      throw bad("nothing stands %s \"%s\" in %s", where, separator, quote(text));
    }
    return parts;
  }

  private static String known(String kind, String name, List<String> names) {
    if (!names.contains(name)) {
      throw Spelling.unknown(kind, name, names);
    }
    return name;
  }

  private static IllegalArgumentException bad(String format, Object... arguments) {
    return new IllegalArgumentException(format.formatted(arguments));
  }
}
