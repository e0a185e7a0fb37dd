package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.Slice;
import io.jccl.internal.schedule.Steps;
import java.util.List;

/** Says what moves where in one group. All but the reduce-scatter can be derived from it. */
public interface Algorithm {

  /** Leaves slice j, reduced over all members, on member j. */
  Steps reduceScatter(Group group, List<Slice> slices);

  /** Brings slice j from member j to all members. */
  default Steps allGather(Group group, List<Slice> slices) {
    return reduceScatter(group, slices).mirrored();
  }

  /** How many equal blocks {@link #allReduce} and {@link #broadcast} need their vector in. */
  default int blocks(int members) {
    return members;
  }

  default Steps allReduce(Group group, Slice vector) {
    List<Slice> slices = vector.split(group.size());
    return reduceScatter(group, slices).then(allGather(group, slices));
  }

  Steps broadcast(Group group, Slice vector, int rootMember);
}
