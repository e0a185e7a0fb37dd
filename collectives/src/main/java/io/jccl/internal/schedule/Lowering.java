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
 * Turns {@link Steps} into a {@link Schedule}, by tracking where the newest value of each block is.
 * The caller's input is never written: a block that changes goes to the output if it belongs there,
 * and otherwise to a scratch slot.
 */
public final class Lowering {
  /**
   * The order in which the values that several peers send for one block in one step are reduced.
   */
  public enum FoldOrder {
    /** The values are reduced from the lowest rank to the highest. */
    BY_RANK,
    /** The upper values are reduced into the lower ones repeatedly, halving at powers of two. */
    BY_HALVES
  }

  private final Schedule empty;
  private final FoldOrder foldOrder;
  private final List<Op> ops = new ArrayList<>();
  private final Map<Integer, Operand> written = new HashMap<>();
  private int scratchSlots;

  private Lowering(Schedule empty, FoldOrder foldOrder) {
    this.empty = empty;
    this.foldOrder = foldOrder;
  }

  /** Fills a schedule that has no ops yet. */
  public static Schedule lower(Schedule empty, Steps steps, FoldOrder foldOrder) {
    Lowering lowering = new Lowering(empty, foldOrder);
    List<Steps.Step> list = steps.list();
    for (int step = 0; step < list.size(); step++) {
      lowering.addStep(step, list.get(step).transfers());
    }
    lowering.copyUntouchedOutputs(list.size());
    return lowering.empty.withOps(lowering.ops);
  }

  /** Both ends of a link take a step's blocks in rising order, so they agree on what comes next. */
  private void addStep(int step, List<Transfer> transfers) {
    Map<Integer, List<Transfer>> outgoing = new TreeMap<>();
    Map<Integer, List<Transfer>> incoming = new TreeMap<>();
    for (Transfer transfer : transfers) {
      var byBlock = transfer.kind() == Kind.SEND ? outgoing : incoming;
      transfer.blocks().stream()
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
      // The sources are ordered by rank, with this rank among them, so that ranks which reduce the
      // same values get the same bits.
      int lowerPeers = (int) receives.stream().filter(from -> from.peer() < empty.rank()).count();
      sources.add(lowerPeers, newest(block));
    } else if (receives.size() > 1) {
      throw new IllegalArgumentException("step %d writes block %d twice".formatted(step, block));
    }
    List<Operand> operands =
        foldOrder == FoldOrder.BY_HALVES ? halves(step, block, sources, 0, 1) : sources;
    Operand target = written.computeIfAbsent(block, this::firstTarget);
    ops.add(new Op(step, block, target, List.copyOf(operands)));
  }

  /**
   * Returns the operands, in order, that make the value at {@code index} after all halvings down to
   * the distance {@code minHalf}. An operand that is itself a reduction gets an op of its own
   * first, which writes to scratch.
   */
  private List<Operand> halves(int step, int block, List<Operand> values, int index, int minHalf) {
    List<Operand> operands = new ArrayList<>(List.of(values.get(index)));
    for (int half = Integer.highestOneBit(values.size()); half >= minHalf; half /= 2) {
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
    return empty.output().contains(empty.partition().shareOf(block))
        ? User.OUTPUT
        : new Operand.Scratch(scratchSlots++);
  }

  private void copyUntouchedOutputs(int step) {
    Shares output = empty.output();
    for (int i = 0; i < output.count(); i++) {
      empty.partition().blocksOf(output.get(i)).stream()
          .filter(block -> !written.containsKey(block))
          .forEach(block -> ops.add(new Op(step, block, User.OUTPUT, List.of(newest(block)))));
    }
  }

  private Operand newest(int block) {
    Operand place = written.get(block);
    if (place == null && !empty.input().contains(empty.partition().shareOf(block))) {
      throw new IllegalArgumentException(
          "rank %d uses block %d before it has it".formatted(empty.rank(), block));
    }
    return place == null ? User.INPUT : place;
  }

  private static Operand wireOf(Transfer transfer) {
    return new Wire(transfer.peer(), transfer.lane());
  }
}
