package io.jccl.internal.settings;

import io.jccl.internal.algorithm.NamedAlgorithm;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.StringUtils;

/** The value of {@code MCCL_ALGO}: what the tuner may pick at the levels that are not forced. */
public record AllowedAlgorithms(List<NamedAlgorithm> algorithms) {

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
      NameList.allowing(List.of(NamedAlgorithm.values()), "algorithm", OF_NCCL)
          .map(AllowedAlgorithms::new);

  @Override
  public String toString() {
    if (algorithms.size() == NamedAlgorithm.values().length) {
      return "all";
    }
    return algorithms.isEmpty() ? "none" : StringUtils.join(algorithms, ",");
  }
}
