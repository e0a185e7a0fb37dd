package io.jccl.spi;

import java.util.List;

/**
 * Follows the work of a rank, for metrics, traces and reports. A {@link Launcher} supplies it, and
 * it hears from the rank's communicator and from all those that are split from it.
 *
 * <p>The methods run on the caller's thread and on JCCL's own, several at once, and must neither
 * block nor throw. JCCL allocates nothing to call {@link #onCall} and {@link #onWait}.
 */
public interface CommunicatorListener {
  /** Every name that {@link #onCall} can give. */
  List<String> OPERATORS =
      List.of(
          "AllReduce",
          "ReduceScatter",
          "AllGather",
          "Broadcast",
          "Reduce",
          "Scatter",
          "Gather",
          "ReduceScatterV",
          "AllGatherV",
          "AlltoAll",
          "AlltoAllV",
          "AlltoAllVC",
          "Barrier",
          "Send",
          "Receive");

  /**
   * Another rank of the job.
   *
   * @param rank its rank before any split
   * @param executorId what its {@link Launcher#executorId} gave
   */
  record Peer(int rank, String executorId) {}

  /** Tells any thread whether a communicator has failed. Both methods may wait for a second. */
  interface Status {
    /** Throws the communicator's first failure, on whichever rank that happened. */
    void throwIfFailed();

    /** The lines that follow the failure's cause, such as all ranks' last calls; else empty. */
    String details();
  }

  /** A communicator starts to join. The listener may keep its status, and ask it later. */
  default void onStart(Status status) {}

  /** A call has ended. {@code bytes} is the size of the larger of its buffers. */
  default void onCall(String operator, long bytes, long nanos) {}

  /** A call could do nothing for this long, while it waited for this peer and perhaps others. */
  default void onWait(Peer peer, long nanos) {}

  /** A wait has outlasted {@code JCCL_STALL_WARNING}. One rank hears of each stall. */
  default void onStall(String report) {}

  /** Whether to call {@link #onTrace}. Tracing makes a text for every call, and so allocates. */
  default boolean wantsTrace() {
    return false;
  }

  /** Gives a line of the trace that {@code MCCL_DEBUG=TRACE} logs, before its call runs. */
  default void onTrace(String line) {}
}
