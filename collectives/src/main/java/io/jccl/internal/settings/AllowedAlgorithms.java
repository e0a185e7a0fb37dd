package io.jccl.internal.settings;

import io.jccl.internal.algorithm.Catalogue;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.Strings;

/** The value of {@code MCCL_ALGO}: what the tuner may pick at the levels that are not forced. */
public record AllowedAlgorithms(List<Catalogue> algorithms) {
  /** A valid name in MCCL, for reduction inside the network. Nothing here answers to it. */
  private static final String COLLNET = "CollNet";

  private static final List<String> NAMES =
      Stream.concat(Arrays.stream(Catalogue.values()).map(Catalogue::toString), Stream.of(COLLNET))
          .toList();

  static final ValueType<AllowedAlgorithms> TYPE =
      new ValueType<>(
          "names separated by commas, after ^ to exclude them: " + String.join(", ", NAMES),
          AllowedAlgorithms::parse);

  private static AllowedAlgorithms parse(String text) {
    Set<String> named = new HashSet<>();
    for (String item : Strings.CS.removeStart(text, "^").split(",", -1)) {
      if (!item.isBlank()) {
        named.add(known(item.strip()));
      }
    }
    if (named.isEmpty() && !text.isEmpty()) {
      throw new IllegalArgumentException("the list is empty");
    }
    boolean excludes = text.isEmpty() || text.startsWith("^");
    return new AllowedAlgorithms(
        Arrays.stream(Catalogue.values())
            .filter(entry -> named.contains(entry.toString()) != excludes)
            .toList());
  }

  private static String known(String item) {
    return NAMES.stream()
        .filter(item::equalsIgnoreCase)
        .findAny()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "unknown algorithm %s; the nearest is %s"
                        .formatted(Settings.quote(item), Nearest.to(item, NAMES))));
  }

  @Override
  public String toString() {
    if (algorithms.size() == Catalogue.values().length) {
      return "all";
    }
    return algorithms.isEmpty()
        ? "none"
        : algorithms.stream().map(Catalogue::toString).collect(Collectors.joining(","));
  }
}
