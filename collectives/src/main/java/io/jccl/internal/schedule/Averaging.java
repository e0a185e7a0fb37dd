package io.jccl.internal.schedule;

import io.jccl.internal.schedule.Operand.User;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Turns a schedule that sums float32 or float64 values into one that averages them.
 *
 * <p>The links of such a schedule carry <em>partial sums</em>, a number format of the type's width
 * that cannot overflow, which {@code elements.inc} defines. An {@link Op} that reduces converts the
 * caller's input to partial sums as it reads it. An op that {@link Op#divides} turns the complete
 * sum into the mean.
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
            // The block arrived here as a complete sum, so it still needs dividing. An AllReduce is
            // the exception: there the rank that reduced last has the block in its own output too,
            // and has divided it before sending it on.
            ops.add(new Op(endStep, block, User.OUTPUT, List.of(User.OUTPUT), true));
          }
        });
    return sum.withOps(ops);
  }

  /** A send cannot convert, so each input block that is sent gets a converting copy before it. */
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
