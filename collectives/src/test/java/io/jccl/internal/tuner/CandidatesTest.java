package io.jccl.internal.tuner;

import static io.jccl.internal.tuner.Planning.interleaved;
import static io.jccl.internal.tuner.Planning.schedules;
import static io.jccl.internal.tuner.Planning.tuner;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Schedule;
import io.jccl.internal.topology.Layout;
import io.jccl.internal.verify.Verifier;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the settings and the layout leave the tuner to choose from. */
class CandidatesTest {

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          2x2     | ALL_REDUCE       | level1:NB                       | fullmesh,NB,                 |
          4x1     | ALL_REDUCE       | level1:fullmesh                 | ,fullmesh,                   |
          2x2/2x2 | BROADCAST        | level1:NHR_V1;level2:NB         | fullmesh,NHR_V1,NB           |
          2x2/2x2 | ALL_REDUCE       | level0:null;level1:ring         | ,ring,                       |
          4       | ALL_REDUCE       | level0:null;level1:NB           | ,NB,                         |
          4       | ALL_REDUCE       | level1:NB                       | fullmesh,,                   | all ranks are on one server
          2x2     | REDUCE           | level1:ring;level2:NB           | fullmesh,ring,               | all ranks are in one superpod
          2/2/2   | ALL_REDUCE       | level1:NB                       | fullmesh,,ring               | each superpod has one server
          3,2     | ALL_REDUCE       | level1:ring                     | ,ring,                       |
          3,2/1,2 | ALL_REDUCE       | level1:NB;level2:ring           | ,NB,                         | level2:ring is not used
          3,2     | ALL_GATHER       | level1:AHC                      | NHR,AHC,                     |
          2x2/2x2 | ALL_REDUCE       | level1:AHC;level2:ring          | fullmesh,AHC,AHC             |
          2x2/2   | ALL_REDUCE       | level1:AHC_BROKE                | fullmesh,AHC_BROKE,AHC_BROKE |
          2x2/2   | REDUCE_SCATTER   | level1:ring                     | fullmesh,AHC,AHC             | the superpods differ
          2,3/4   | ALL_REDUCE       | level0:NA                       | NHR,AHC,AHC                  |
          2x2/2   | BROADCAST        | level1:ring                     | ,ring,                       |
          2x2     | BROADCAST        | level1:AHC                      | fullmesh,NHR,                | NHR in place of AHC
          2x2     | ALL_GATHER_V     | level1:H-D_R                    | fullmesh,NHR,                | NHR in place of H-D_R
          2x2     | ALL_REDUCE       | level1:pairwise                 | fullmesh,NHR,                | NHR in place of pairwise
          2x2     | ALL_TO_ALL_VC    | level1:ring                     | ,pairwise,                   | pairwise in place of ring
          2/2     | REDUCE           | level2:NB                       | fullmesh,,H-D_R              | H-D_R in place of NB
          2x2/2x2 | ALL_TO_ALL       | level1:pipeline                 | fullmesh,pipeline,           |
          4x1     | ALL_REDUCE       | level1:pipeline                 | ,NHR,                        | servers of several ranks
          3,2     | ALL_TO_ALL       | level1:pipeline                 | ,pairwise,                   | equal servers
          2x2/2x2 | ALL_REDUCE       | level1:pipeline;level2:pipeline | fullmesh,pipeline,NHR        | NHR in place of pipeline
          2x2/2x2 | ALL_GATHER       | level1:pipeline;level2:pipeline | fullmesh,pipeline,pipeline   |
          2x2/2x2 | ALL_GATHER       | level1:ring;level2:pipeline     | fullmesh,pipeline,pipeline   | covers level1 as well
          2/2/2   | REDUCE_SCATTER   | level2:pipeline                 | fullmesh,,pipeline           |
          1/1/1   | REDUCE_SCATTER   | level2:pipeline                 | ,,NHR                        | several ranks in each superpod
          2x2     | REDUCE_SCATTER_V | reducescatter=level1:NB         | fullmesh,NB,                 |
          """)
  void hcclAlgoIsObeyedOrTheDepartureIsNoted(
      String layout, Operator operator, String algo, String levels, String note) {
    Choice first = tuner(layout, "HCCL_ALGO=" + algo).candidates(operator, FoldLimit.ANY).get(0);
    assertThat(String.join(",", first.algorithms())).isEqualTo(levels);
    if (note == null) {
      assertThat(first.notes()).isEmpty();
    } else {
      assertThat(first.notes()).singleElement().asString().contains(operator.toString(), note);
    }
  }

  @Test
  void aForcedLevelIsTheSameInEveryCandidateAndForThatOperatorOnly() {
    Tuner tuner = tuner("4x4", "HCCL_ALGO=allreduce=level1:NB");
    assertThat(namesAt(1, tuner, Operator.ALL_REDUCE)).containsExactly("NB");
    assertThat(namesAt(0, tuner, Operator.ALL_REDUCE))
        .containsExactly("fullmesh", "ring", "NHR", "H-D_R", "NB", "NHR_V1");
    assertThat(namesAt(1, tuner, Operator.REDUCE))
        .containsExactly("fullmesh", "ring", "NHR", "H-D_R", "Tree");
  }

  @Test
  void theFlatAlgorithmsAndAhcCompeteWithTheLevelsInOneSuperpod() {
    assertThat(tuner("2x2").candidates(Operator.ALL_REDUCE, FoldLimit.ANY))
        .extracting(Choice::describe)
        .doesNotHaveDuplicates()
        .contains(
            "level0 fullmesh, level1 ring",
            "level0 ring, level1 fullmesh (one round)",
            "level0 fullmesh, level1 pipeline",
            "level0 NHR, level1 AHC",
            "ring over all ranks",
            "NHR (one tree) over all ranks");
  }

  @ParameterizedTest
  @CsvSource({
    "2,ALL_REDUCE,H-D_R",
    "3,ALL_REDUCE,ring",
    "4,BROADCAST,H-D_R",
    "7,SCATTER,ring",
    "8,REDUCE,H-D_R",
    "9,ALL_REDUCE,H-D_R",
    "4,ALL_GATHER,NHR"
  })
  void level2FollowsTheDocumentedRule(int superpods, Operator operator, String name) {
    Tuner tuner = tuner("2x2" + "/2x2".repeat(superpods - 1));
    assertThat(namesAt(2, tuner, operator)).containsExactly(name);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          4       | ALL_REDUCE | Ring,Tree      | ring; Tree
          4       | SCATTER    | ^fullmesh,ring | NHR; NB
          2x2     | ALL_REDUCE | Tree           | Tree over all ranks
          2x2/2x2 | BROADCAST  | Tree           | Tree over all ranks
          2x2/2   | ALL_REDUCE | Ring           | ring over all ranks
          2x2/2x2 | ALL_REDUCE | Ring           | level0 ring, level1 ring, level2 ring
          2x2     | ALL_GATHER | Tree           | level0 ring, level1 ring; ring over all ranks
          2x2     | ALL_TO_ALL | Ring           | pairwise over all ranks
          4       | ALL_REDUCE | CollNet        | ring
          """)
  void mcclAlgoLimitsTheCandidatesAndLeavesRingOrPairwise(
      String layout, Operator operator, String allowed, String descriptions) {
    assertThat(tuner(layout, "MCCL_ALGO=" + allowed).candidates(operator, FoldLimit.ANY))
        .extracting(Choice::describe)
        .containsExactly(descriptions.split("; "));
  }

  @Test
  void mcclAlgoDoesNotLimitAForcedLevel() {
    Choice choice =
        tuner("2x2", "MCCL_ALGO=Tree", "HCCL_ALGO=level1:NB")
            .estimates(Operator.ALL_REDUCE, 1)
            .get(0)
            .choice();
    assertThat(choice.algorithms()).containsExactly("ring", "NB", "");
    assertThat(choice.notes())
        .containsExactly("AllReduce: MCCL_ALGO allows nothing for level0, so it takes ring");
  }

  @Test
  void determinismRulesOutOnlyAReducingPipelineAtLevel1() {
    Tuner level1 = tuner("2x2", "HCCL_DETERMINISTIC=true", "HCCL_ALGO=level1:pipeline");
    assertThat(namesAt(1, level1, Operator.REDUCE_SCATTER)).containsExactly("NHR");
    assertThat(namesAt(1, level1, Operator.ALL_GATHER)).containsExactly("pipeline");
    Tuner level2 = tuner("2x2/2x2", "HCCL_DETERMINISTIC=true", "HCCL_ALGO=level2:pipeline");
    assertThat(namesAt(2, level2, Operator.REDUCE_SCATTER)).containsExactly("pipeline");
  }

  @ParameterizedTest
  @ValueSource(strings = {"1", "2", "3", "6", "3x2", "1,2/3", "2x2/2x2", "5,6", "3x11"})
  void strictFoldsEveryBlockInOneOrderOnAnyLayout(String shape) {
    Layout layout = interleaved(shape, new Random(1));
    Tuner tuner = tuner(layout, "HCCL_DETERMINISTIC=strict", "HCCL_ALGO=level1:ring");
    for (Operator operator : Arrays.stream(Operator.values()).filter(Operator::reduces).toList()) {
      for (Choice choice : tuner.candidates(operator, FoldLimit.ANY)) {
        List<Schedule> schedules = schedules(choice, layout.ranks(), layout.ranks() / 2);
        assertThat(Verifier.violation(schedules)).isEmpty();
        assertThat(Verifier.results(schedules).values()).containsOnly(byHalves(layout.ranks()));
      }
    }
    assertThat(tuner.warnings()).singleElement().asString().contains("overrides HCCL_ALGO");
  }

  private static String byHalves(int ranks) {
    String[] values = IntStream.range(0, ranks).mapToObj(rank -> "x" + rank).toArray(String[]::new);
    for (int left = ranks; left > 1; left = Integer.highestOneBit(left - 1)) {
      int half = Integer.highestOneBit(left - 1);
      for (int i = half; i < left; i++) {
        values[i - half] = "(" + values[i - half] + " + " + values[i] + ")";
      }
    }
    return values[0];
  }

  @ParameterizedTest
  @ValueSource(strings = {"3", "3x2", "2,1", "2x2/2x2"})
  void relaysIsTrueJustWhenSomeRankTouchesAnotherPairsShare(String shape) {
    Layout layout = Layout.parse(shape);
    for (Choice choice : tuner(layout).candidates(Operator.ALL_TO_ALL_V, FoldLimit.ANY)) {
      assertThat(choice.relays())
          .isEqualTo(
              schedules(choice, layout.ranks(), 0).stream().anyMatch(CandidatesTest::relays));
    }
  }

  private static boolean relays(Schedule schedule) {
    return schedule.ops().stream()
        .map(op -> schedule.partition().shareOf(op.block()))
        .anyMatch(share -> !schedule.input().contains(share) && !schedule.output().contains(share));
  }

  private static List<String> namesAt(int level, Tuner tuner, Operator operator) {
    return tuner.candidates(operator, FoldLimit.ANY).stream()
        .map(choice -> choice.algorithms().get(level))
        .distinct()
        .toList();
  }
}
