package io.jccl.internal.membership;

import io.jccl.ElementType;
import io.jccl.ReduceOp;

/** Runs the small all-reduces by which the ranks agree on things while they start up. */
public interface ArrayReducer {
  /** All-reduces the first {@code count} elements of a primitive array, in place. */
  void allReduceArray(Object array, ElementType type, long count, ReduceOp op);
}
