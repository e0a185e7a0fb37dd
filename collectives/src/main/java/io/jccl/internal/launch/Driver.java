package io.jccl.internal.launch;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** The part of a job that stays in the process that started the ranks, and listens to them. */
public interface Driver {
  /** The driver of a job whose ranks post and ask nothing. */
  Driver NONE = new Driver() {};

  /**
   * Gets what ranks give to {@link RankContext#post}, on the thread that called {@link
   * Cluster#run}, in each rank's order. Throwing cancels the ranks, and the run throws the same.
   */
  default void onEvent(Object event) {}

  /**
   * Answers what a rank gives to {@link RankContext#ask}. The rank waits for the answer, so a job
   * can move data of any size in pieces, with no queue that grows.
   *
   * <p>Calls come one at a time, on a thread that may serve other jobs too, so this must not wait.
   * Questions and answers are made of JDK types, the only ones that Spark's RPC layer can load.
   */
  default @Nullable Object answer(List<?> question) {
    return null;
  }
}
