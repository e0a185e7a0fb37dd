package io.jccl.internal.settings;

import io.jccl.internal.algorithm.NamedAlgorithm;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** The value of {@code MCCL_ALGO}: what the tuner may pick at the levels that are not forced. */
public record AllowedAlgorithms(List<NamedAlgorithm> algorithms) {
  private static final List<String> NAMES =
      Arrays.stream(NamedAlgorithm.values()).map(NamedAlgorithm::toString).toList();

  private static final Map<String, String> OF_NCCL =
      Map.of(
          "CollNetDirect",
          "CollNet",
          "CollNetChain",
          "CollNet",
          "NVLS",
          "",
          "NVLSTree",
          "",
          "PAT",
          "");

  static final ValueType<AllowedAlgorithms> TYPE =
      new ValueType<>(NameList.accepted(NAMES), AllowedAlgorithms::parse)
          .correcting(text -> NameList.fromNccl(text, "algorithm", NAMES, OF_NCCL));

  private static AllowedAlgorithms parse(String text) {
    Predicate<String> allowed = NameList.allowed(text, "algorithm", NAMES);
    return new AllowedAlgorithms(
        Arrays.stream(NamedAlgorithm.values())
            .filter(entry -> allowed.test(entry.toString()))
            .toList());
  }

  @Override
  public String toString() {
    if (algorithms.size() == NamedAlgorithm.values().length) {
      return "all";
    }
    return algorithms.isEmpty()
        ? "none"
        : algorithms.stream().map(NamedAlgorithm::toString).collect(Collectors.joining(","));
  }
}
