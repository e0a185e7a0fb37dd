package io.jccl.internal.tuner;

/**
 * What one choice of algorithms costs, in terms that hold for a call of any size. "Per byte" means
 * per byte of the call, as {@link Tuner#estimates} counts them.
 *
 * @param latencyNanos the time for a message of no bytes
 * @param busiestNanosPerByte the work of the busiest rank or network link, which bounds the time
 * @param serialNanosPerByte the time if each step waited for the whole of the step before
 * @param overlapBytes the size of the call at which an average block is as large as a link's chunk
 * @param passBytes the size of the call that one pass covers, or infinity if passes overlap
 * @param rankFraction the most that one rank sends, per byte
 * @param networkFraction the most that one server sends, per byte
 */
record Profile(
    int steps,
    double latencyNanos,
    double busiestNanosPerByte,
    double serialNanosPerByte,
    double overlapBytes,
    double passBytes,
    double rankFraction,
    double networkFraction) {

  /** A call that is bound by bandwidth still pays this part of its latency, which breaks ties. */
  private static final double EXPOSED_LATENCY = 0.1;

  /**
   * Prices a call of this size. The first chunk of each block pays for every step in turn. The
   * later chunks are pipelined behind it, and pay only for the busiest resource.
   */
  Estimate estimate(Choice choice, long bytes) {
    double passes = Math.max(1, bytes / passBytes);
    double serialBytes = Math.min((double) bytes, passes * overlapBytes);
    double path =
        passes * latencyNanos
            + serialBytes * serialNanosPerByte
            + (bytes - serialBytes) * busiestNanosPerByte;
    // A traffic shaper's burst allowance can speed up one call, but a series of calls is bound by
    // the busiest resource.
    double nanos = Math.max(path, bytes * busiestNanosPerByte + EXPOSED_LATENCY * latencyNanos);
    return new Estimate(
        choice,
        steps,
        Math.round(bytes * rankFraction),
        Math.round(bytes * networkFraction),
        nanos);
  }
}
