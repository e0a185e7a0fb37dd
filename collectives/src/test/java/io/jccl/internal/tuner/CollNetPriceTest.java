package io.jccl.internal.tuner;

import static io.jccl.internal.schedule.Operator.ALL_GATHER;
import static io.jccl.internal.schedule.Operator.ALL_REDUCE;
import static io.jccl.internal.tuner.Planning.settings;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.topology.Layout;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CollNetPriceTest {
  private static final String ON = "MCCL_COLLNET_ENABLE=1";
  private static final long LARGE = 64 << 20;

  private static Tuner tuner(String layout, LinkCost network, String... assignments) {
    return new Tuner(
        Layout.parse(layout), CostParameters.DEFAULT.reducingIn(network), settings(assignments));
  }

  @Test
  void winsOnAnEqualNetworkBySendingTheVectorOnceAndLosesOnASlowOne() {
    Estimate best = tuner("16x4", LinkCost.NETWORK, ON).estimates(ALL_REDUCE, LARGE).get(0);
    assertThat(best.choice().algorithms()).containsExactly("fullmesh", "CollNet", "");
    assertThat(best.networkBytes()).isEqualTo(LARGE);
    assertThat(best.steps()).isEqualTo(4);
    Tuner slow = tuner("16x4", new LinkCost(500_000, 5_000, 4), ON);
    assertThat(slow.estimates(ALL_REDUCE, LARGE).get(0).choice().usesCollNet()).isFalse();
    assertThat(slow.estimates(ALL_REDUCE, 8).get(0).choice().usesCollNet()).isFalse();
    assertThat(slow.candidates(ALL_REDUCE, FoldLimit.ANY)).anyMatch(Choice::usesCollNet);
    assertThat(slow.candidates(ALL_GATHER, FoldLimit.ANY)).noneMatch(Choice::usesCollNet);
  }

  @Test
  void aSmallReductionCostsTheWayThereAndBack() {
    Tuner tuner = tuner("64x1", LinkCost.NETWORK, ON, "MCCL_ALGO=CollNet");
    double there = LinkCost.NETWORK.latencyNanos();
    assertThat(tuner.estimates(ALL_REDUCE, 8).get(0).nanos()).isBetween(2 * there, 2.1 * there);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "MCCL_COLLNET_NODE_THRESHOLD=4",
        "HCCL_DETERMINISTIC=true",
        "MCCL_PROTO=^Simple",
        "HCCL_ALGO=level1:ring",
        "JCCL_TLS=1"
      })
  void aSettingThatRulesItOutIsNamedIfNothingElseIsAllowed(String setting) {
    Tuner demanded = tuner("3x2", LinkCost.NETWORK, ON, setting, "MCCL_ALGO=CollNet");
    assertThat(demanded.candidates(ALL_REDUCE, FoldLimit.ANY))
        .isNotEmpty()
        .noneMatch(Choice::usesCollNet);
    assertThat(demanded.warnings()).singleElement().asString().contains(setting.split("=")[0]);
    assertThat(tuner("3x2", LinkCost.NETWORK, ON, setting).warnings()).isEmpty();
  }
}
