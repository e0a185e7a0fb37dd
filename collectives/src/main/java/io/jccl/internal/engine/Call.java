package io.jccl.internal.engine;

import io.jccl.ElementType;
import io.jccl.ReduceOp;
import io.jccl.internal.memory.Region;
import io.jccl.internal.schedule.Operator;
import org.jspecify.annotations.Nullable;

/** The checked arguments of a collective. Blocking calls reuse one, and so allocate nothing. */
public final class Call {
  private final Region input = new Region();
  private final Region output = new Region();
  private Operator operator = Operator.ALL_REDUCE;
  private ElementType type = ElementType.INT8;
  private @Nullable ReduceOp reduction;
  private int root;
  private long count;
  private boolean barrier;

  /**
   * Starts afresh; the regions are held next.
   *
   * @param count the elements in each of the operator's shares
   */
  public void set(
      Operator operator, ElementType type, long count, @Nullable ReduceOp reduction, int root) {
    this.operator = operator;
    this.type = type;
    this.count = count;
    this.reduction = reduction;
    this.root = root;
    this.barrier = false;
  }

  /** An AllReduce of the byte at an address: no rank has the result before all have begun. */
  public void setBarrier(long address) {
    set(Operator.ALL_REDUCE, ElementType.INT8, 1, ReduceOp.MAX, 0);
    barrier = true;
    input.holdNative(address, 1, null);
    output.holdNative(address, 1, null);
  }

  public Region input() {
    return input;
  }

  public Region output() {
    return output;
  }

  public Operator operator() {
    return operator;
  }

  public ElementType type() {
    return type;
  }

  public @Nullable ReduceOp reduction() {
    return reduction;
  }

  public int root() {
    return root;
  }

  public long count() {
    return count;
  }

  boolean isBarrier() {
    return barrier;
  }

  /** The size by which the tuner chooses. All ranks of a matching call get the same. */
  public long tunedBytes(int ranks) {
    return count * type.bytes() * Math.min(operator.shareCount(ranks), ranks);
  }

  /** Lets go of the caller's memory. */
  public void drop() {
    input.drop();
    output.drop();
  }
}
