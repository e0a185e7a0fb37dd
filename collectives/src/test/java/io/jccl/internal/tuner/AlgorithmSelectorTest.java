package io.jccl.internal.tuner;

import static io.jccl.internal.schedule.Operator.ALL_REDUCE;
import static io.jccl.internal.tuner.Planning.settings;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Schedule;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.topology.Layout;
import io.jccl.internal.verify.Verifier;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AlgorithmSelectorTest {
  private static final LinkCost SLOW = new LinkCost(30_000, 5_000, 8.5);
  private static final LinkCost RDMA = new LinkCost(1_500, 300, 0.04);

  private static AlgorithmSelector selection(
      String layout, CostParameters measured, String... assignments) {
    Settings settings = settings(assignments);
    return new AlgorithmSelector(
        Layout.parse(layout), measured, NominalCosts.of(measured, settings), settings);
  }

  private static List<String> choices(AlgorithmSelector selection) {
    return IntStream.range(3, 28)
        .mapToObj(shift -> selection.choose(ALL_REDUCE, 1L << shift, FoldLimit.ANY))
        .map(estimate -> estimate.choice().describe())
        .toList();
  }

  private static CostParameters on(LinkCost network) {
    return new CostParameters(LinkCost.MEMORY, network, network, 0.05);
  }

  private static LinkCost noisy(LinkCost link, double factor, Random random) {
    double[] by = random.doubles(4, -1, 1).map(power -> Math.pow(factor, power)).toArray();
    return new LinkCost(
        link.latencyNanos() * by[0],
        link.messageNanos() * by[1],
        link.nanosPerByte() * by[2],
        link.burstNanosPerByte() * by[3]);
  }

  @ParameterizedTest
  @CsvSource({"4,1.6,25000", "5,1.6,25000", "4x1,0.8,25000", "3x2,8.5,60000", "2x4,0.04,1500"})
  void noiseMovesNoReduction(String layout, double nanosPerByte, double latencyNanos) {
    Random random = new Random(8);
    LinkCost network = new LinkCost(latencyNanos, latencyNanos / 5, nanosPerByte);
    Set<List<String>> selected = new HashSet<>();
    Set<List<String>> cheapest = new HashSet<>();
    for (int run = 0; run < 20; run++) {
      LinkCost between = noisy(network, 1.5, random);
      CostParameters measured =
          new CostParameters(
              noisy(LinkCost.MEMORY, 5, random), between, between, random.nextDouble(0.01, 0.2));
      selected.add(choices(selection(layout, measured)));
      Tuner tuner = new Tuner(Layout.parse(layout), measured, settings());
      cheapest.add(
          IntStream.range(3, 28)
              .mapToObj(
                  shift -> tuner.estimates(ALL_REDUCE, 1L << shift).get(0).choice().describe())
              .toList());
    }
    assertThat(cheapest).as("choices by the noisy figures").hasSizeGreaterThan(1);
    assertThat(selected).hasSize(1);
  }

  @Test
  void aNearTieGoesByTheDefaultCosts() {
    Layout layout = Layout.parse("4x2");
    CostParameters nominal = NominalCosts.of(on(SLOW), settings());
    Tuner priced = new Tuner(layout, nominal, settings());
    AlgorithmSelector selection = selection("4x2", on(SLOW));
    int ties = 0;
    for (long bytes = 8; bytes < 1 << 28; bytes *= 2) {
      Estimate cheapest = priced.estimates(ALL_REDUCE, bytes).get(0);
      Estimate selected = selection.choose(ALL_REDUCE, bytes, FoldLimit.ANY);
      assertThat(selected.nanos()).isLessThanOrEqualTo(1.05 * cheapest.nanos());
      if (!selected.choice().describe().equals(cheapest.choice().describe())) {
        ties++;
        assertThat(Planning.tuner(layout).estimates(ALL_REDUCE, bytes))
            .extracting(estimate -> estimate.choice().describe())
            .containsSubsequence(selected.choice().describe(), cheapest.choice().describe());
      }
    }
    assertThat(ties).isPositive();
  }

  @Test
  @Tag("JCCL_MEASURE_LINKS")
  void theClassOfANetworkCountsUnlessLinksAreNotMeasured() {
    assertThat(choices(selection("4x2", on(SLOW))))
        .isNotEqualTo(choices(selection("4x2", on(RDMA))));
    assertThat(choices(selection("4x2", on(SLOW), "JCCL_MEASURE_LINKS=0")))
        .isEqualTo(choices(selection("4x2", on(RDMA), "JCCL_MEASURE_LINKS=0")));
  }

  @ParameterizedTest
  @CsvSource({"HCCL_ALGO=level1:pipeline,pipeline", "MCCL_ALGO=CollNet,CollNet"})
  void unmeasuredLinksOverrideNoForcedAlgorithm(String forcing, String algorithm) {
    CostParameters figures = CostParameters.DEFAULT.reducingIn(RDMA);
    assertThat(
            choices(
                selection(
                    "4x2", figures, "JCCL_MEASURE_LINKS=0", "MCCL_COLLNET_ENABLE=1", forcing)))
        .allMatch(choice -> choice.contains(algorithm));
  }

  @ParameterizedTest
  @CsvSource({"5,1", "4x1,1", "3x4,2", "'3,2',1", "2x2/2x2,2"})
  void aNarrowMeanMeetsInFewFoldsOfEqualOperands(String shape, int maxForFloats) {
    Tuner tuner = Planning.tuner(shape, "HCCL_ALGO=level1:ring");
    int ranks = Layout.parse(shape).ranks();
    for (Operator operator : Stream.of(Operator.values()).filter(Operator::reduces).toList()) {
      for (FoldLimit folds : List.of(FoldLimit.ONE, FoldLimit.AT_MOST_TWO)) {
        Set<Integer> levels = new HashSet<>();
        for (Estimate estimate : tuner.estimates(operator, 1 << 20, folds)) {
          List<Schedule> schedules = Planning.schedules(estimate.choice(), ranks, 0);
          assertThat(Verifier.violation(schedules)).isEmpty();
          // The operand counts of a candidate's folds multiply to the rank count.
          List<Integer> widths =
              schedules.stream()
                  .flatMap(schedule -> schedule.ops().stream())
                  .map(op -> op.sources().size())
                  .filter(width -> width > 1)
                  .distinct()
                  .toList();
          assertThat(widths.stream().reduce(1, Math::multiplyExact)).isEqualTo(ranks);
          levels.add(widths.size());
        }
        assertThat(levels).allMatch(n -> n <= (folds == FoldLimit.ONE ? 1 : maxForFloats));
      }
    }
  }
}
