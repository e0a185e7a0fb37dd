package io.jccl.internal.settings;

import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.commons.lang3.Strings;

/** The topics of the log's INFO lines, which {@code MCCL_DEBUG_SUBSYS} chooses among. */
public enum Subsystem {
  INIT,
  BOOTSTRAP,
  ENV,
  COLL,
  P2P,
  SHM,
  NET,
  GRAPH,
  TUNING,
  ALLOC;

  private static final String ALL = "ALL";
  private static final List<String> NAMES =
      Stream.concat(Arrays.stream(values()).map(Subsystem::name), Stream.of(ALL)).toList();

  /**
   * These topics are accepted with a warning. Conf files written for NCCL name them, and a topic
   * that JCCL lacks is no reason to stop a job.
   */
  private static final Set<String> ONLY_IN_NCCL =
      Set.of("CALL", "PROXY", "NVLS", "REG", "PROFILE", "RAS");

  static final ValueType<Set<Subsystem>> TYPE =
      new ValueType<>(NameList.accepted(NAMES), Subsystem::parse, Subsystem::caution)
          .alias("^ALL", "NONE");

  /** A {@code ^} at the start excludes the whole list, and a later one just its own name. */
  private static Set<Subsystem> parse(String text) {
    boolean excludes = text.startsWith("^");
    Set<Subsystem> shown = EnumSet.noneOf(Subsystem.class);
    shown.addAll(excludes ? named(ALL) : List.of());
    for (String item : NameList.items(text)) {
      if (excludes || item.startsWith("^")) {
        shown.removeAll(named(nameIn(item)));
      } else {
        shown.addAll(named(nameIn(item)));
      }
    }
    return Set.copyOf(shown);
  }

  private static String nameIn(String item) {
    return Strings.CS.removeStart(item, "^").strip().toUpperCase(Locale.ROOT);
  }

  private static List<Subsystem> named(String name) {
    if (ONLY_IN_NCCL.contains(name)) {
      return List.of();
    }
    return NameList.known(name, "subsystem", NAMES).equals(ALL)
        ? List.of(values())
        : List.of(valueOf(name));
  }

  private static Optional<String> caution(String text) {
    return NameList.items(text).stream()
        .map(Subsystem::nameIn)
        .filter(ONLY_IN_NCCL::contains)
        .reduce((one, other) -> one + " and " + other)
        .map(names -> "names %s, under which only NCCL logs".formatted(names));
  }
}
