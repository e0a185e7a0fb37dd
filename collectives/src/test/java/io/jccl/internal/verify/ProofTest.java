package io.jccl.internal.verify;

import static io.jccl.internal.tuner.Planning.interleaved;
import static io.jccl.internal.tuner.Planning.schedules;
import static io.jccl.internal.tuner.Planning.tuner;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.algorithm.NamedAlgorithm;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.topology.Layout;
import io.jccl.internal.tuner.Choice;
import io.jccl.internal.tuner.FoldLimit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Holds everything that the tuner can choose to the verifier. */
@Execution(ExecutionMode.CONCURRENT)
class ProofTest {
  private static final int MAX_RANKS = Boolean.getBoolean("jccl.test.long") ? 33 : 17;
  private static final int MAX_RANKS_FOR_EVERY_ROOT = 11;

  private static final List<String> FORCEABLE =
      Arrays.stream(NamedAlgorithm.values())
          .filter(NamedAlgorithm::isInHcclAlgo)
          .map(NamedAlgorithm::toString)
          .toList();

  static Stream<Arguments> oneLevelAlgorithmsAndTheirOperators() {
    return Arrays.stream(NamedAlgorithm.values())
        .flatMap(
            entry ->
                Arrays.stream(Operator.values())
                    .filter(operator -> entry.serves(operator, 0))
                    .map(operator -> Arguments.of(entry, operator)));
  }

  @ParameterizedTest
  @MethodSource("oneLevelAlgorithmsAndTheirOperators")
  void provesEveryGroupSize(NamedAlgorithm entry, Operator operator) {
    for (int ranks = 1; ranks <= MAX_RANKS; ranks++) {
      for (Choice choice :
          tuner("" + ranks, "MCCL_ALGO=" + entry).candidates(operator, FoldLimit.ANY)) {
        assertThat(choice.algorithms()).containsExactly(entry.toString(), "", "");
        if (operator != operator.plain()) {
          assertSameOpsAsPlainForm(entry, operator, choice, ranks);
        } else if (operator.hasRoot() && ranks <= MAX_RANKS_FOR_EVERY_ROOT) {
          for (int root = 0; root < ranks; root++) {
            prove(choice, Layout.parse("" + ranks), root);
          }
        } else {
          prove(choice, Layout.parse("" + ranks), operator.hasRoot() ? ranks / 3 : 0);
        }
      }
    }
  }

  /** A proof holds for blocks of any sizes, so it carries over to a V form with the same ops. */
  private static void assertSameOpsAsPlainForm(
      NamedAlgorithm entry, Operator operator, Choice choice, int ranks) {
    Choice plain =
        tuner("" + ranks, "MCCL_ALGO=" + entry).estimates(operator.plain(), 1).get(0).choice();
    for (int rank = 0; rank < ranks; rank++) {
      assertThat(choice.schedule(rank, 0).ops()).isEqualTo(plain.schedule(rank, 0).ops());
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"ALL_REDUCE", "REDUCE_SCATTER"})
  void provesAhcWhereTheTeamsAreTooUnequalForExactColumns(Operator operator) {
    Layout layout = Layout.parse("9,11,13,14,15,16");
    Choice choice =
        tuner(layout, "HCCL_ALGO=level1:AHC").candidates(operator, FoldLimit.ANY).get(0);
    assertThat(choice.collective().partition().blockCount()).isEqualTo(64 * layout.serverCount());
    prove(choice, layout, 0);
  }

  @ParameterizedTest
  @ValueSource(strings = {"pipeline", "AHC", "AHC_BROKE"})
  void provesTheTwoLevelAlgorithmsForEveryRankCount(String name) {
    Random random = new Random(name.hashCode());
    int proofs = 0;
    for (int ranks = 2; ranks <= MAX_RANKS; ranks++) {
      for (String shape : name.equals("pipeline") ? equalServers(ranks) : unequal(ranks, random)) {
        Layout layout = interleaved(shape, random);
        for (Operator operator : Operator.values()) {
          Choice choice =
              tuner(layout, "HCCL_ALGO=level1:" + name).candidates(operator, FoldLimit.ANY).get(0);
          if (choice.algorithms().get(1).equals(name) && operator == operator.plain()) {
            prove(choice, layout, 0);
            proofs++;
          }
        }
      }
    }
    assertThat(proofs).isGreaterThan(3 * MAX_RANKS - 9);
  }

  private static List<String> equalServers(int ranks) {
    return IntStream.range(2, ranks)
        .filter(servers -> ranks % servers == 0)
        .mapToObj(servers -> servers + "x" + ranks / servers)
        .toList();
  }

  private static List<String> unequal(int ranks, Random random) {
    List<String> sizes = new ArrayList<>();
    int left = ranks;
    while (left > 0) {
      int size = 1 + random.nextInt(Math.min(left, Math.min(ranks - 1, 6)));
      sizes.add("" + size);
      left -= size;
    }
    return List.of(String.join(",", sizes));
  }

  @ParameterizedTest
  @ValueSource(strings = {"2x2", "3x2", "2x3", "3,2", "2x2/2x2", "2/2/2", "2x2/2", "2,1/3"})
  void provesEveryCandidateAndRootOfSmallHierarchies(String shape) {
    Layout layout = interleaved(shape, new Random(shape.hashCode()));
    for (Operator operator : Operator.values()) {
      for (Choice choice : tuner(layout).candidates(operator, FoldLimit.ANY)) {
        for (int root = 0; root < (operator.hasRoot() ? layout.ranks() : 1); root++) {
          prove(choice, layout, root);
        }
      }
    }
  }

  /** An average relies on an inner level never sending a rank the block that it has finished. */
  @Test
  void provesEveryInnerAlgorithmOfAnAllReduceAtEveryWidth() {
    for (int width = 2; width <= MAX_RANKS / 2 + 1; width++) {
      Layout layout = Layout.parse("2x" + width);
      for (Choice choice :
          tuner(layout, "HCCL_ALGO=level1:ring").candidates(Operator.ALL_REDUCE, FoldLimit.ANY)) {
        prove(choice, layout, 0);
      }
    }
  }

  /** With 7 members, NHR_V1's grid has an extra member, and H-D_R first reduces three pairs. */
  @ParameterizedTest
  @ValueSource(strings = {"NHR_V1", "H-D_R"})
  void provesEveryRootOfAnIrregularInnerLevel(String name) {
    Layout layout = Layout.parse("7x1/7x1");
    for (Operator operator : List.of(Operator.BROADCAST, Operator.REDUCE)) {
      for (Choice choice :
          tuner(layout, "HCCL_ALGO=level1:" + name).candidates(operator, FoldLimit.ANY)) {
        for (int root = 0; root < layout.ranks(); root++) {
          prove(choice, layout, root);
        }
      }
    }
  }

  @Test
  void provesRandomLayoutsUnderRandomSettings() {
    Random random = new Random(20_260_101);
    Set<String> seen = new HashSet<>();
    for (int round = 0; round < 100; round++) {
      Layout layout = interleaved(randomShape(random), random);
      String[] settings = randomSettings(random);
      for (Operator operator : Operator.values()) {
        List<Choice> candidates = tuner(layout, settings).candidates(operator, FoldLimit.ANY);
        assertThat(candidates)
            .as("%s on %s with %s", operator, layout, List.of(settings))
            .isNotEmpty();
        Choice choice = candidates.get(random.nextInt(candidates.size()));
        prove(choice, layout, operator.hasRoot() ? random.nextInt(layout.ranks()) : 0);
        IntStream.range(0, 3).forEach(level -> seen.add(level + choice.algorithms().get(level)));
      }
    }
    assertThat(seen).containsAll(FORCEABLE.stream().map(name -> "1" + name).toList());
    assertThat(seen).contains("1Tree", "2ring", "2H-D_R", "2NHR", "2NB", "2pipeline", "2AHC");
  }

  private static String randomShape(Random random) {
    int serverSize = random.nextInt(3) == 0 ? 0 : 1 + random.nextInt(3);
    int superpodSize = random.nextInt(3) == 0 ? 0 : 1 + random.nextInt(3);
    List<String> superpods = new ArrayList<>();
    for (int left = 1 + random.nextInt(3); left > 0; left--) {
      superpods.add(
          String.join(
              ",",
              Stream.generate(() -> "" + (serverSize > 0 ? serverSize : 1 + random.nextInt(4)))
                  .limit(superpodSize > 0 ? superpodSize : 1 + random.nextInt(4))
                  .toList()));
    }
    return String.join("/", superpods);
  }

  private static String[] randomSettings(Random random) {
    String level0 = random.nextInt(8) == 0 ? "null" : "NA";
    String level1 = random.nextInt(4) == 0 ? "NA" : FORCEABLE.get(random.nextInt(FORCEABLE.size()));
    String level2 = List.of("NA", "ring", "H-D_R", "NB", "pipeline").get(random.nextInt(5));
    return new String[] {
      "HCCL_ALGO=level0:%s;level1:%s;level2:%s".formatted(level0, level1, level2),
      "MCCL_ALGO=" + List.of("", "", "Tree", "^ring", "pipeline", "AHC").get(random.nextInt(6)),
      "HCCL_DETERMINISTIC="
          + (random.nextInt(6) > 0 ? "false" : random.nextBoolean() ? "true" : "strict")
    };
  }

  private static void prove(Choice choice, Layout layout, int root) {
    assertThat(Verifier.violation(schedules(choice, layout.ranks(), root)))
        .as("%s on %s, root %d", choice, layout, root)
        .isEmpty();
  }
}
