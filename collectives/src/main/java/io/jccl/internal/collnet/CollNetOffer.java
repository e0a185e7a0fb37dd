package io.jccl.internal.collnet;

import io.jccl.ElementType;
import io.jccl.ReduceOp;
import io.jccl.internal.engine.CollectiveCall;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.tuner.LinkCost;

/**
 * Which calls the network can reduce, and how fast. It is equal on all ranks.
 *
 * @param refusals indexed by {@link #kindOf}: not 0 if any rank's network refuses that type and
 *     operation
 */
public record CollNetOffer(byte[] refusals, LinkCost cost) {
  private static final int OPS = ReduceOp.values().length;
  static final int KINDS = ElementType.values().length * OPS;

  static int kindOf(ElementType type, ReduceOp op) {
    return type.ordinal() * OPS + op.ordinal();
  }

  public boolean covers(CollectiveCall call) {
    ReduceOp op = call.reduction();
    return call.operator() == Operator.ALL_REDUCE
        && op != null
        && refusals[kindOf(call.type(), op)] == 0;
  }
}
