package io.jccl.internal.settings;

/**
 * Applies {@code HCCL_BUFFSIZE}, the memory that a communicator takes for sending, and again for
 * receiving. Scripts set hundreds of MiB, since HCCL stages whole messages. JCCL's links move
 * chunks and gain nothing from such sizes, so the budget only shrinks their buffers.
 */
public final class BufferBudget {
  private BufferBudget() {}

  /** Returns the usual size of a link's buffer, or less if one per peer would exceed the budget. */
  public static long limit(long usualBytes, int ranks, Settings settings) {
    return settings
        .get(SettingsTable.HCCL_BUFFSIZE)
        .map(mebibytes -> Long.highestOneBit(((long) mebibytes << 20) / Math.max(1, ranks - 1)))
        .filter(perPeer -> perPeer < usualBytes)
        .orElse(usualBytes);
  }
}
