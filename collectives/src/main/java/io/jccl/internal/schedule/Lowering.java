package io.jccl.internal.schedule;

import io.jccl.internal.schedule.Operand.User;
import io.jccl.internal.schedule.Operand.Wire;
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
  /** The order in which the values that meet in one step are reduced. */
  public enum Fold {
    /** From the lowest rank to the highest. */
    BY_RANK,
    /** The upper half into the lower, again and again, cut at the largest power of two. */
    BY_HALVES
  }

  private final Schedule frame;
  private final Fold fold;
  private final List<Op> ops = new ArrayList<>();
  private final Map<Integer, Operand> written = new HashMap<>();
  private int scratchSlots;

  private Lowering(Schedule frame, Fold fold) {
    this.frame = frame;
    this.fold = fold;
  }

  /** Fills a schedule that has no ops yet. */
  public static Schedule lower(Schedule frame, Steps steps, Fold fold) {
    Lowering lowering = new Lowering(frame, fold);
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
    List<Operand> sources = new ArrayList<>(receives.stream().map(Lowering::wireOf).toList());
    if (receives.stream().allMatch(receive -> receive.kind() == Kind.RECEIVE_REDUCE)) {
      // By rank, this rank included: ranks that reduce the same values then get the same bits.
      int lowerPeers = (int) receives.stream().filter(from -> from.peer() < frame.rank()).count();
      sources.add(lowerPeers, newest(block));
    } else if (receives.size() > 1) {
      throw new IllegalArgumentException("step %d writes block %d twice".formatted(step, block));
    }
    List<Operand> operands = fold == Fold.BY_HALVES ? halves(step, block, sources, 0, 1) : sources;
    Operand target = written.computeIfAbsent(block, this::firstTarget);
    ops.add(new Op(step, block, target, List.copyOf(operands)));
  }

  /**
   * What to fold, left to right, for the value at an index once the halves down to {@code
   * leastHalf} are in it. A half that is itself a fold is made first, in scratch.
   */
  private List<Operand> halves(
      int step, int block, List<Operand> values, int index, int leastHalf) {
    List<Operand> operands = new ArrayList<>(List.of(values.get(index)));
    for (int half = Integer.highestOneBit(values.size()); half >= leastHalf; half /= 2) {
      if (index + half < values.size()) {
        List<Operand> upper = halves(step, block, values, index + half, 2 * half);
        if (upper.size() > 1) {
          Operand slot = new Operand.Scratch(scratchSlots++);
          ops.add(new Op(step, block, slot, List.copyOf(upper)));
          operands.add(slot);
        } else {
          operands.add(upper.get(0));
        }
      }
    }
    return operands;
  }

  private Operand firstTarget(int block) {
    return frame.output().contains(frame.partition().shareOf(block))
        ? User.OUTPUT
        : new Operand.Scratch(scratchSlots++);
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

  private Operand newest(int block) {
    Operand place = written.get(block);
    if (place == null && !frame.input().contains(frame.partition().shareOf(block))) {
      throw new IllegalArgumentException(
          "rank %d uses block %d before it has it".formatted(frame.rank(), block));
    }
    return place == null ? User.INPUT : place;
  }

  private static Operand wireOf(Transfer transfer) {
    return new Wire(transfer.peer(), transfer.lane());
  }
}
