package io.jccl.internal.verify;

import io.jccl.internal.schedule.Op;
import io.jccl.internal.schedule.Operand;
import io.jccl.internal.schedule.Operand.Scratch;
import io.jccl.internal.schedule.Operand.User;
import io.jccl.internal.schedule.Operand.Wire;
import io.jccl.internal.schedule.Partition;
import io.jccl.internal.schedule.Schedule;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.commons.lang3.math.Fraction;

/** Checks the rules for schedules that need no simulation, such as that every operand exists. */
final class WellFormed {
  private WellFormed() {}

  static void check(List<Schedule> schedules) {
    Schedule first = schedules.get(0);
    for (int rank = 0; rank < schedules.size(); rank++) {
      Schedule schedule = schedules.get(rank);
      if (schedule.rank() != rank
          || schedule.ranks() != schedules.size()
          || schedule.operator() != first.operator()
          || schedule.root() != first.root()
          || !schedule.partition().equals(first.partition())) {
        throw new Violation("schedule %d is not rank %d's part in rank 0's call", rank, rank);
      }
      Map<Operand, Integer> blockOfSlot = new HashMap<>();
      schedule.ops().forEach(op -> checkOp(schedule, op, blockOfSlot));
    }
    for (int share = 0; share < first.operator().shareCount(first.ranks()); share++) {
      checkCover(first.partition(), share);
    }
  }

  private static void checkCover(Partition partition, int share) {
    Fraction reached = Fraction.ZERO;
    for (int block : partition.blocksOf(share).stream().toArray()) {
      if (partition.shareOf(block) != share
          || partition.start(block).compareTo(reached) != 0
          || partition.end(block).compareTo(reached) < 0) {
        throw new Violation("block %d does not go on from %s of share %d", block, reached, share);
      }
      reached = partition.end(block);
    }
    if (reached.compareTo(Fraction.ONE) != 0) {
      throw new Violation("the blocks of share %d end at %s", share, reached);
    }
  }

  private static void checkOp(Schedule schedule, Op op, Map<Operand, Integer> blockOfSlot) {
    List<Operand> sources = op.sources();
    if (op.target() == User.INPUT) {
      throw new Violation("rank %d writes its input: %s", schedule.rank(), op);
    }
    boolean legal =
        op.sends()
            ? sources.size() == 1 && !(sources.get(0) instanceof Wire) && !op.divides()
            : !sources.isEmpty();
    if (!legal || Set.copyOf(sources).size() < sources.size()) {
      throw new Violation("rank %d has an op that the engine cannot run: %s", schedule.rank(), op);
    }
    checkPlace(schedule, op, op.target(), blockOfSlot);
    sources.forEach(source -> checkPlace(schedule, op, source, blockOfSlot));
  }

  private static void checkPlace(
      Schedule schedule, Op op, Operand place, Map<Operand, Integer> blockOfSlot) {
    boolean exists;
    if (place instanceof Wire wire) {
      boolean isPeer =
          wire.peer() >= 0 && wire.peer() < schedule.ranks() && wire.peer() != schedule.rank();
      exists = wire.isNetwork() ? schedule.operator().reduces() : isPeer;
    } else if (place instanceof Scratch) {
      exists = blockOfSlot.computeIfAbsent(place, slot -> op.block()) == op.block();
    } else {
      int share = schedule.partition().shareOf(op.block());
      exists = (place == User.INPUT ? schedule.input() : schedule.output()).contains(share);
    }
    if (!exists) {
      throw new Violation("rank %d has no %s for block %d", schedule.rank(), place, op.block());
    }
  }
}
