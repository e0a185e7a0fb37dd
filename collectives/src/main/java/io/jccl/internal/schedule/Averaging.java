package io.jccl.internal.schedule;

import io.jccl.internal.schedule.Place.User;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Makes a schedule that sums into one that averages. */
public final class Averaging {
  private Averaging() {}

  /** For floats: scales each block of the input just before its first use. */
  public static Schedule scaleInputs(Schedule sum) {
    List<Op> ops = new ArrayList<>();
    Map<Integer, Place> scaled = new HashMap<>();
    int nextSlot = sum.scratchSlots();
    for (Op op : sum.ops()) {
      if (op.sources().contains(User.INPUT) && !scaled.containsKey(op.block())) {
        boolean inOutput = sum.output().contains(sum.partition().shareOf(op.block()));
        Place target = inOutput ? User.OUTPUT : new Place.Scratch(nextSlot++);
        ops.add(new Op(op.step(), op.block(), target, List.of(User.INPUT), true));
        scaled.put(op.block(), target);
      }
      Place input = scaled.getOrDefault(op.block(), User.INPUT);
      List<Place> sources = op.sources().stream().map(s -> s == User.INPUT ? input : s).toList();
      ops.add(new Op(op.step(), op.block(), op.target(), sources));
    }
    return sum.withOps(ops);
  }

  /** For integers: divides each block of the output at the end. */
  public static Schedule scaleOutputs(Schedule sum) {
    List<Op> ops = new ArrayList<>(sum.ops());
    int step = ops.isEmpty() ? 0 : ops.get(ops.size() - 1).step() + 1;
    sum.ops().stream()
        .filter(op -> op.target() == User.OUTPUT)
        .mapToInt(Op::block)
        .distinct()
        .forEach(block -> ops.add(new Op(step, block, User.OUTPUT, List.of(User.OUTPUT), true)));
    return sum.withOps(ops);
  }
}
