package io.jccl.tools.replay;

import io.jccl.tools.replay.Call.Message;

/**
 * A call, with its position in a rank's trace.
 *
 * @param step the index of its {@link ReplayStep}
 * @param sequence the number of this rank's earlier calls of its kind: collectives, sends to the
 *     same peer, or receives from the same peer. The peer's matching call has the same number.
 */
record TracedCall(Call call, LogLine line, int step, int sequence) {
  @Override
  public String toString() {
    String peer =
        call instanceof Message message
            ? (message.sends() ? " to rank " : " from rank ") + message.peer()
            : "";
    return call + peer + " (" + line + ")";
  }
}
