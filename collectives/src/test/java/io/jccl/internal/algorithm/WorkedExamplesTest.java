package io.jccl.internal.algorithm;

import static io.jccl.internal.schedule.Operator.ALL_GATHER;
import static io.jccl.internal.schedule.Operator.ALL_REDUCE;
import static io.jccl.internal.schedule.Operator.ALL_TO_ALL;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.schedule.Dataflow;
import io.jccl.internal.schedule.Op;
import io.jccl.internal.schedule.Operand.Wire;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Partition;
import io.jccl.internal.schedule.Schedule;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Small cases, peer for peer. */
class WorkedExamplesTest {

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          RING             | REDUCE_SCATTER | 4 | 0 | 0 | [3] to 1; [2] to 1; [1] to 1
          RING             | ALL_GATHER     | 4 | 0 | 0 | [0] to 1; [3] to 1; [2] to 1
          RING             | SCATTER        | 4 | 1 | 1 | [0] to 2; [3] to 2; [2] to 2
          RING             | SCATTER        | 4 | 3 | 1 | -; -; [0] to 0
          RING             | BROADCAST      | 4 | 3 | 2 | -; [0] to 0; -
          RING             | REDUCE         | 4 | 3 | 2 | [0] to 0; -; -
          NHR              | REDUCE_SCATTER | 5 | 0 | 0 | [4, 2] to 4; [3] to 3; [1] to 1
          NHR              | ALL_GATHER     | 5 | 0 | 0 | [0] to 4; [0] to 2; [0, 3] to 1
          NB               | REDUCE_SCATTER | 5 | 0 | 0 | [1, 3] to 1; [2] to 2; [4] to 4
          NB               | ALL_GATHER     | 5 | 0 | 0 | [0] to 1; [0, 4] to 2; [0] to 4
          HALVING_DOUBLING | REDUCE_SCATTER | 6 | 2 | 0 | -; [4, 5] to 5; [0, 1] to 0; [3] to 3
          HALVING_DOUBLING | ALL_REDUCE     | 3 | 1 | 0 | [0, 1] to 0; -; -; -
          HALVING_DOUBLING | REDUCE         | 3 | 0 | 1 | [0, 1] to 1; -; -
          HALVING_DOUBLING | BROADCAST      | 6 | 1 | 1 | [0] to 5; [0] to 3; [0] to 2
          NHR_V1           | REDUCE_SCATTER | 7 | 2 | 0 | [5, 6] to 0; [3, 4] to 0; [0, 1, 2] to 0; -; -
          FULLMESH         | REDUCE_SCATTER | 3 | 1 | 0 | [2] to 2 and [0] to 0
          PAIRWISE         | ALL_TO_ALL     | 3 | 1 | 0 | [5] to 2; [3] to 0
          """)
  void aRankSendsTheseBlocksToThesePeers(
      NamedAlgorithm entry, Operator operator, int ranks, int rank, int root, String sends) {
    assertThat(Flat.of(entry, operator, ranks).sends(rank, root)).isEqualTo(sends);
  }

  @ParameterizedTest
  @CsvSource({"5,1,5,0", "7,3,2,1", "8,2,4,0", "11,3,3,2", "14,4,3,2"})
  void nhrV1LaysOutThisGrid(int size, int rows, int width, int extras) {
    assertThat(Grid.of(size)).isEqualTo(new Grid(rows, width, extras));
  }

  @Test
  void eachRankOfTheDoubleTreeReportsToItsParentInBothTrees() {
    assertThat(parents(6, 0)).containsExactly(-1, 2, 4, 2, 0, 4);
    assertThat(parents(6, 1)).containsExactly(1, 5, 3, 1, 3, -1);
    assertThat(parents(5, 1)).containsExactly(1, -1, 3, 0, 3);
  }

  /** A parent is where a half goes on its way up, in the first half of the steps. */
  private static List<Integer> parents(int ranks, int tree) {
    Flat flat = Flat.of(NamedAlgorithm.TREE, ALL_REDUCE, ranks);
    return IntStream.range(0, ranks)
        .mapToObj(
            rank ->
                flat.collective().schedule(rank, 0).ops().stream()
                    .filter(op -> op.sends() && op.block() == tree && op.step() < flat.steps() / 2)
                    .map(op -> ((Wire) op.target()).peer())
                    .findFirst()
                    .orElse(-1))
        .toList();
  }

  @Test
  void ahcFormsFourColumnsForTeamsOfTwoAndThree() {
    CollectiveSchedules ahc = Flat.of(NamedAlgorithm.AHC, ALL_REDUCE, List.of(2, 3)).collective();
    Partition partition = ahc.partition();
    List<String> lanes =
        IntStream.range(0, 2)
            .mapToObj(rank -> ahc.schedule(rank, 0))
            .flatMap(
                schedule ->
                    schedule.ops().stream()
                        .filter(op -> op.sends() && op.step() == 2)
                        .map(
                            op ->
                                "%s to %s: %d,%d on lane %d"
                                    .formatted(
                                        partition.start(op.block() - 1),
                                        partition.end(op.block()),
                                        schedule.rank(),
                                        ((Wire) op.target()).peer(),
                                        ((Wire) op.target()).lane())))
            .toList();
    assertThat(lanes)
        .as("all in one step, so side by side")
        .containsExactly(
            "0/1 to 1/3: 0,2 on lane 0",
            "1/3 to 1/2: 0,3 on lane 1",
            "1/2 to 2/3: 1,3 on lane 2",
            "2/3 to 1/1: 1,4 on lane 3");
  }

  @Test
  void pipelineUsesBothKindsOfLinkInEveryStepButTheLast() {
    assertThat(Flat.of(NamedAlgorithm.PIPELINE, ALL_GATHER, List.of(2, 2, 2)).sends(2, 0))
        .isEqualTo("[2] to 4 and [2] to 3; [0] to 4 and [0] to 3; [4] to 3");
    assertThat(Flat.of(NamedAlgorithm.PIPELINE, ALL_TO_ALL, List.of(2, 2)).sends(0, 0))
        .isEqualTo("[2, 3] to 2 and [1] to 1; [9] to 1");
  }

  @Test
  void noSendOfAPipelineWaitsForAnother() {
    Schedule schedule =
        Flat.of(NamedAlgorithm.PIPELINE, ALL_GATHER, List.of(3, 3, 3)).collective().schedule(4, 0);
    Dataflow dataflow = new Dataflow(schedule);
    List<Op> ops = schedule.ops();
    assertThat(
            IntStream.range(0, ops.size())
                .filter(op -> ops.get(op).sends())
                .flatMap(op -> IntStream.of(dataflow.predecessors(op)))
                .mapToObj(ops::get))
        .isNotEmpty()
        .allMatch(op -> op.sources().equals(List.of(new Wire(1, 0))));
  }

  @Test
  void pairwiseTakesItsPeersInTurnAndFullmeshAllAtOnce() {
    // The ops are a send and a receive for each of three steps, and then the own block's copy.
    assertThat(turns(NamedAlgorithm.PAIRWISE)).containsExactly(-1, -1, 0, 1, 2, 3, -1);
    assertThat(turns(NamedAlgorithm.FULLMESH)).containsOnly(-1);
  }

  private static IntStream turns(NamedAlgorithm entry) {
    Schedule schedule = Flat.of(entry, ALL_TO_ALL, 4).collective().schedule(1, 0);
    return IntStream.range(0, schedule.ops().size()).map(new Dataflow(schedule)::takesTurnAfter);
  }
}
