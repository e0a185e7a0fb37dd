package io.jccl.internal.engine;

import io.jccl.ElementType;
import io.jccl.ReduceOp;
import io.jccl.internal.failure.CallHistory;
import io.jccl.internal.failure.Signature;
import io.jccl.internal.memory.Region;
import io.jccl.internal.schedule.Operator;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The checked arguments of a collective. Blocking calls reuse one, and so allocate nothing. */
public final class CollectiveCall {
  private final Region input = new Region();
  private final Region output = new Region();
  private final Counts counts = new Counts();
  private final byte[] barrierByte = new byte[1];
  private Operator operator = Operator.ALL_REDUCE;
  private ElementType type = ElementType.INT8;
  private @Nullable ReduceOp reduction;
  private int root;
  private long kind =
      Signature.ofCollective(operator, type, reduction, /* onDevice= */ false, root);

  private boolean barrier;
  private boolean copy;
  @Nullable Plan plan;

  /**
   * Sets the call up anew. The caller then points {@link #input} and {@link #output} at its
   * buffers.
   *
   * @param count the elements in each of the operator's shares, or 0 if {@link #counts} will list
   *     them
   */
  public void set(
      Operator operator, ElementType type, long count, @Nullable ReduceOp reduction, int root) {
    // A repeated call skips these stores, each of which costs the garbage collector's write
    // barrier.
    if (this.operator != operator
        || this.type != type
        || this.reduction != reduction
        || this.root != root) {
      this.operator = operator;
      this.type = type;
      this.reduction = reduction;
      this.root = root;
      kind = Signature.ofCollective(operator, type, reduction, /* onDevice= */ false, root);
    }
    counts.setEven(count);
    this.barrier = false;
    this.copy = false;
  }

  /** Makes this a local copy of a message's data, which is hidden from peers and from reports. */
  void setCopy(PointToPointCall message, Plan copying) {
    set(Operator.BROADCAST, message.type(), message.count(), null, 0);
    copy = true;
    plan = copying;
  }

  /**
   * Makes this a barrier: an AllReduce of one byte, which no rank can end before all have begun it.
   */
  public void setBarrier() {
    set(Operator.ALL_REDUCE, ElementType.INT8, 1, ReduceOp.MAX, 0);
    barrier = true;
    input.holdArray(barrierByte, 0, 1);
    output.holdArray(barrierByte, 0, 1);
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

  /**
   * The operation with which the ops combine their sources. It is SUM if the call does not reduce,
   * and also if there is only one rank, whose mean is just its input.
   */
  public ReduceOp reduceOpOn(int ranks) {
    return reduction == null || ranks == 1 ? ReduceOp.SUM : reduction;
  }

  public int root() {
    return root;
  }

  /** Returns a number that is equal for calls with the same operator, type, reduction and root. */
  public long kind() {
    return kind;
  }

  public Counts counts() {
    return counts;
  }

  public Plan plan() {
    return Objects.requireNonNull(plan);
  }

  public boolean isOnDevice() {
    return input.isOnDevice() || output.isOnDevice();
  }

  public boolean isBarrier() {
    return barrier;
  }

  public boolean isCopy() {
    return copy;
  }

  /** Whether the call reads or writes any byte of the region. */
  boolean touches(Region region) {
    return inputOverlap(region) > 0 || outputOverlap(region) > 0;
  }

  /** Whether the call may change any byte of the region. The call must have its plan already. */
  boolean writes(Region region) {
    // In place, an operator that only moves data leaves this rank's input as it is.
    boolean keepsInput = !operator.reduces() && plan().readsInput() && input.overlaps(output);
    return outputOverlap(region) > (keepsInput ? inputOverlap(region) : 0);
  }

  private long inputOverlap(Region region) {
    return counts.input().overlapBytes(input, type.bytes(), region);
  }

  private long outputOverlap(Region region) {
    return counts.output().overlapBytes(output, type.bytes(), region);
  }

  /** Gives the call its number in the history, and writes its signature to {@code header}. */
  public void recordIn(CallHistory history, long[] header) {
    long word =
        barrier || isOnDevice()
            ? Signature.ofCollective(barrier ? null : operator, type, reduction, isOnDevice(), root)
            : kind;
    history.recordCollective(
        word, counts.areEven() ? counts.even() : counts.checksum(operator), header);
  }

  /** The size by which the tuner chooses. It is equal on all ranks whose calls match. */
  public long tunedBytes(int ranks) {
    return counts.tunedBytes(operator, ranks, type.bytes());
  }

  /** Releases the caller's memory, as {@link Region#dropUnlessSmall} does. */
  public void dropUnlessSmall() {
    input.dropUnlessSmall();
    output.dropUnlessSmall();
  }

  /** Releases the caller's memory. */
  public void drop() {
    input.drop();
    output.drop();
  }
}
