package io.jccl.tools.replay;

import io.jccl.tools.replay.Call.Message;

/**
 * A call at its place in a rank's trace.
 *
 * @param step the index of its {@link Step}
 * @param turn how many came before it among the collectives, or the sends to its peer, or the
 *     receives from it; the call that it must match has the same turn
 */
record Made(Call call, Place place, int step, int turn) {
  @Override
  public String toString() {
    String peer =
        call instanceof Message message
            ? (message.sends() ? " to rank " : " from rank ") + message.peer()
            : "";
    return call + peer + " (" + place + ")";
  }
}
