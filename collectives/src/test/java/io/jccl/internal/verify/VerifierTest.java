package io.jccl.internal.verify;

import static io.jccl.internal.schedule.Operand.User.INPUT;
import static io.jccl.internal.schedule.Operand.User.OUTPUT;
import static io.jccl.internal.tuner.Planning.schedules;
import static io.jccl.internal.tuner.Planning.tuner;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.schedule.BlockBounds;
import io.jccl.internal.schedule.Op;
import io.jccl.internal.schedule.Operand;
import io.jccl.internal.schedule.Operand.Scratch;
import io.jccl.internal.schedule.Operand.Wire;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Partition;
import io.jccl.internal.schedule.Schedule;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Schedules that are broken on purpose, most of them between two ranks. */
class VerifierTest {

  @Test
  void acceptsAnExchangeAndGivesItsOrder() {
    List<Schedule> exchange =
        pair(1, (rank, peer) -> List.of(op(0, 0, peer, INPUT), sum(0, 0, rank, peer)));
    assertThat(Verifier.violation(exchange)).isEmpty();
    assertThat(Verifier.results(exchange)).isEqualTo(Map.of(0, "(x0 + x1)"));
  }

  @Test
  void rejectsALostBlock() {
    assertThat(violation(2, (rank, peer) -> List.of(op(0, 0, peer, INPUT), sum(0, 0, rank, peer))))
        .startsWith("block 1 is missing from OUTPUT on rank 0");
  }

  @Test
  void rejectsALostInput() {
    assertThat(violation(1, (rank, peer) -> List.of(op(0, 0, peer, INPUT), op(0, 0, OUTPUT, peer))))
        .startsWith("block 0 on rank 0 lacks the input of ranks {0}");
  }

  @Test
  void rejectsADoubledInput() {
    Wire second = new Wire(0, 1);
    assertThat(
            violation(
                1,
                (rank, peer) ->
                    rank == 0
                        ? List.of(op(0, 0, OUTPUT, INPUT, peer, new Wire(1, 1)))
                        : List.of(op(0, 0, peer, INPUT), op(0, 0, second, INPUT))))
        .startsWith("block 0 on rank 0 has the input of ranks {1} twice");
  }

  @Test
  void rejectsRanksThatEachWaitForTheOther() {
    assertThat(violation(1, (rank, peer) -> List.of(sum(0, 0, rank, peer), op(1, 0, peer, OUTPUT))))
        .startsWith("deadlock")
        .contains("rank 0 in step", "rank 1 in step");
  }

  @Test
  void rejectsADeadlockThatOnlyAFullLinkShows() {
    // Each rank sends a block twice before it overwrites it. Only a link that holds both lets it.
    assertThat(
            violation(
                1,
                (rank, peer) ->
                    List.of(
                        op(0, 0, peer, INPUT),
                        op(0, 0, peer, INPUT),
                        op(0, 0, OUTPUT, peer),
                        op(0, 0, new Scratch(0), peer))))
        .startsWith("deadlock");
  }

  @Test
  void rejectsADeadlockThatOnlyZeroCopyShows() {
    // Each rank overwrites its block a step after sending it, so it waits until its peer has read.
    assertThat(violation(1, (rank, peer) -> List.of(op(0, 0, peer, INPUT), sum(1, 0, rank, peer))))
        .startsWith("deadlock")
        .endsWith("with zero-copy)");
  }

  @Test
  void rejectsADifferentOrderOfReduction() {
    assertThat(violation(1, (rank, peer) -> List.of(op(0, 0, peer, INPUT), sum(0, 0, 0, peer))))
        .startsWith("block 0 is reduced in another order on rank 1: (x1 + x0), not (x0 + x1)");
  }

  @Test
  void rejectsWhatIsRightOnlyOutOfPlace() {
    assertThat(
            violation(
                1,
                (rank, peer) ->
                    rank == 0
                        ? List.of(sum(0, 0, rank, peer), op(1, 0, peer, INPUT))
                        : List.of(
                            op(0, 0, new Scratch(0), INPUT),
                            op(0, 0, peer, new Scratch(0)),
                            op(1, 0, OUTPUT, peer, new Scratch(0)))))
        .contains("has the input of ranks {1} twice", "(in place");
  }

  @Test
  void rejectsAWriteToTheInput() {
    assertThat(violation(1, (rank, peer) -> List.of(op(0, 0, peer, INPUT), op(0, 0, INPUT, peer))))
        .startsWith("rank 0 writes its input");
  }

  @Test
  void rejectsAMessageThatIsReadAsAnotherBlock() {
    assertThat(violation(2, (rank, peer) -> List.of(op(0, 1, peer, INPUT), sum(0, 0, rank, peer))))
        .isEqualTo("block 1 from rank 0 to rank 1 on lane 0 is read as block 0");
  }

  @Test
  void rejectsAMessageThatIsLeftOverOrNeverSent() {
    assertThat(violation(1, (rank, peer) -> List.of(op(0, 0, peer, INPUT))))
        .endsWith("is left over");
    assertThat(violation(1, (rank, peer) -> List.of(sum(0, 0, rank, peer))))
        .endsWith("is awaited but never sent");
  }

  @Test
  void rejectsARingWithAnyOneOpRemoved() {
    List<Schedule> ring =
        schedules(
            tuner("4", "MCCL_ALGO=ring").estimates(Operator.ALL_REDUCE, 1).get(0).choice(), 4, 0);
    for (int index = 0; index < ring.get(2).ops().size(); index++) {
      List<Op> ops = new ArrayList<>(ring.get(2).ops());
      ops.remove(index);
      List<Schedule> broken = new ArrayList<>(ring);
      broken.set(2, ring.get(2).withOps(ops));
      assertThat(Verifier.violation(broken)).as("without op %d", index).isPresent();
    }
  }

  private static String violation(int blocks, BiFunction<Integer, Wire, List<Op>> opsOfRank) {
    return Verifier.violation(pair(blocks, opsOfRank)).orElse("proved");
  }

  private static List<Schedule> pair(int blocks, BiFunction<Integer, Wire, List<Op>> opsOfRank) {
    return IntStream.range(0, 2)
        .mapToObj(
            rank ->
                new Schedule(
                    Operator.ALL_REDUCE,
                    rank,
                    2,
                    0,
                    Partition.of(List.of(BlockBounds.even(blocks))),
                    opsOfRank.apply(rank, new Wire(1 - rank, 0)),
                    false))
        .toList();
  }

  private static Op op(int step, int block, Operand target, Operand... sources) {
    return new Op(step, block, target, List.of(sources));
  }

  /** Adds the peer's block to the rank's own, with rank 0's on the left. */
  private static Op sum(int step, int block, int rank, Wire peer) {
    return rank == 0 ? op(step, block, OUTPUT, INPUT, peer) : op(step, block, OUTPUT, peer, INPUT);
  }
}
