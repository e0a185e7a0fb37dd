package io.jccl.internal.schedule;

import io.jccl.internal.schedule.Operand.User;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Makes a schedule that sums float32 or float64 into one that averages. Its links carry <em>partial
 * sums</em>: numbers of the type's width that cannot overflow, which {@code elements.inc} defines.
 * An op that computes turns a source in the input into partial sums as it reads it, and an op that
 * {@link Op#divides} turns the complete sum into the mean.
 */
public final class Averaging {
  private Averaging() {}

  /** The schedule must be for two or more ranks, and not use a network that reduces. */
  public static Schedule of(Schedule sum) {
    List<Op> ops = convertingSentInputs(sum);
    Map<Integer, Integer> lastWriters = new TreeMap<>();
    for (int index = 0; index < ops.size(); index++) {
      if (ops.get(index).target() == User.OUTPUT) {
        lastWriters.put(ops.get(index).block(), index);
      }
    }
    int endStep = ops.isEmpty() ? 0 : ops.get(ops.size() - 1).step() + 1;
    lastWriters.forEach(
        (block, index) -> {
          Op last = ops.get(index);
          if (last.sources().size() > 1) {
            ops.set(index, new Op(last.step(), block, User.OUTPUT, last.sources(), true));
          } else if (sum.operator() != Operator.ALL_REDUCE) {
            // In an AllReduce the rank that made the last fold has divided, since the block is in
            // its output too and no algorithm sends it back there. In the other operators it is
            // not.
            ops.add(new Op(endStep, block, User.OUTPUT, List.of(User.OUTPUT), true));
          }
        });
    return sum.withOps(ops);
  }

  /** A send computes nothing, so an op before it converts the block of the input. */
  private static List<Op> convertingSentInputs(Schedule sum) {
    List<Op> ops = new ArrayList<>();
    Map<Integer, Operand> converted = new HashMap<>();
    int nextSlot = sum.scratchSlots();
    for (Op op : sum.ops()) {
      if (op.sends() && op.sources().contains(User.INPUT) && !converted.containsKey(op.block())) {
        boolean inOutput = sum.output().contains(sum.partition().shareOf(op.block()));
        Operand target = inOutput ? User.OUTPUT : new Operand.Scratch(nextSlot++);
        ops.add(new Op(op.step(), op.block(), target, List.of(User.INPUT)));
        converted.put(op.block(), target);
      }
      Operand input = converted.getOrDefault(op.block(), User.INPUT);
      List<Operand> sources = op.sources().stream().map(s -> s == User.INPUT ? input : s).toList();
      ops.add(new Op(op.step(), op.block(), op.target(), sources));
    }
    return ops;
  }
}
