package io.jccl.internal.schedule;

import java.util.List;

/**
 * One rank's part in a collective. The result is that of running the ops in order; {@link Dataflow}
 * says which may overlap. It holds for any counts and types, in place and out of place.
 *
 * @param root 0 if the operator has none
 * @param takesTurns whether the rank sends one block at a time, and receives one at a time
 */
public record Schedule(
    Operator operator,
    int rank,
    int ranks,
    int root,
    Partition partition,
    List<Op> ops,
    boolean takesTurns) {

  public Shares input() {
    return operator.input(rank, ranks, root);
  }

  public Shares output() {
    return operator.output(rank, ranks, root);
  }

  public Schedule withOps(List<Op> newOps) {
    return new Schedule(operator, rank, ranks, root, partition, List.copyOf(newOps), takesTurns);
  }

  public int scratchSlots() {
    return ops.stream()
        .mapToInt(op -> op.target() instanceof Operand.Scratch scratch ? scratch.slot() + 1 : 0)
        .max()
        .orElse(0);
  }
}
