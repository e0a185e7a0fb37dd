package io.jccl.internal.schedule;

import io.jccl.internal.schedule.Place.User;
import io.jccl.internal.schedule.Place.Wire;
import io.jccl.internal.schedule.Transfer.Kind;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Turns steps into a schedule, by following where each block's newest value is. The input is never
 * written: a block changes in the output if it belongs there, and in scratch if not.
 */
public final class Lowering {
  private final Schedule frame;
  private final List<Op> ops = new ArrayList<>();
  private final Map<Integer, Place> written = new HashMap<>();
  private int scratchSlots;

  private Lowering(Schedule frame) {
    this.frame = frame;
  }

  public static Schedule lower(
      Operator operator, int rank, int ranks, int root, Partition partition, Steps steps) {
    Lowering lowering =
        new Lowering(new Schedule(operator, rank, ranks, root, partition, List.of()));
    List<Steps.Step> list = steps.list();
    for (int step = 0; step < list.size(); step++) {
      lowering.addStep(step, list.get(step).transfers());
    }
    lowering.copyUntouchedOutputs(list.size());
    return lowering.frame.withOps(lowering.ops);
  }

  /** Both ends of a link take a step's blocks in rising order, so they agree on what comes next. */
  private void addStep(int step, List<Transfer> transfers) {
    Map<Integer, List<Transfer>> outgoing = new TreeMap<>();
    Map<Integer, List<Transfer>> incoming = new TreeMap<>();
    for (Transfer transfer : transfers) {
      var byBlock = transfer.kind() == Kind.SEND ? outgoing : incoming;
      transfer
          .slice()
          .blocks()
          .forEach(block -> byBlock.computeIfAbsent(block, b -> new ArrayList<>()).add(transfer));
    }
    outgoing.forEach(
        (block, sends) ->
            sends.forEach(
                send -> ops.add(new Op(step, block, wireOf(send), List.of(newest(block))))));
    incoming.forEach((block, receives) -> addReceive(step, block, receives));
  }

  private void addReceive(int step, int block, List<Transfer> receives) {
    receives.sort(Comparator.comparingInt(Transfer::peer));
    List<Place> sources = new ArrayList<>(receives.stream().map(Lowering::wireOf).toList());
    if (receives.stream().allMatch(receive -> receive.kind() == Kind.RECEIVE_REDUCE)) {
      // By rank, this rank included: ranks that reduce the same values then get the same bits.
      int lowerPeers = (int) receives.stream().filter(from -> from.peer() < frame.rank()).count();
      sources.add(lowerPeers, newest(block));
    } else if (receives.size() > 1) {
      throw new IllegalArgumentException("step %d writes block %d twice".formatted(step, block));
    }
    Place target = written.computeIfAbsent(block, this::firstTarget);
    ops.add(new Op(step, block, target, List.copyOf(sources)));
  }

  private Place firstTarget(int block) {
    return frame.output().contains(frame.partition().shareOf(block))
        ? User.OUTPUT
        : new Place.Scratch(scratchSlots++);
  }

  private void copyUntouchedOutputs(int step) {
    Shares output = frame.output();
    for (int i = 0; i < output.count(); i++) {
      frame
          .partition()
          .blocksOf(output.get(i))
          .blocks()
          .filter(block -> !written.containsKey(block))
          .forEach(block -> ops.add(new Op(step, block, User.OUTPUT, List.of(newest(block)))));
    }
  }

  private Place newest(int block) {
    Place place = written.get(block);
    if (place == null && !frame.input().contains(frame.partition().shareOf(block))) {
      throw new IllegalArgumentException(
          "rank %d uses block %d before it has it".formatted(frame.rank(), block));
    }
    return place == null ? User.INPUT : place;
  }

  private static Place wireOf(Transfer transfer) {
    return new Wire(transfer.peer(), transfer.lane());
  }
}
