package io.jccl.internal.launch;

import java.io.Serializable;
import java.util.Iterator;

/** What each rank of a {@link Cluster} runs. A cluster of processes sends each a copy. */
@FunctionalInterface
public interface RankBody<T, R> extends Serializable {
  /** The cluster closes the communicator afterwards, and first aborts it if this throws. */
  R run(RankContext context, Iterator<T> input) throws Exception;
}
