package io.jccl.internal.tuner;

/**
 * What a candidate costs, in terms that hold for any size. "Per byte" is per byte of the call, as
 * {@link Tuner#choose} counts them.
 *
 * @param latencyNanos the time for a message of no size
 * @param busiestNanosPerByte the work of the busiest rank or network link, which bounds the time
 * @param serialNanosPerByte the time if each step waited for the whole of the step before
 * @param overlapBytes the size of the call at which a mean block is one chunk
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

  /** What a call at the busiest resource's limit still pays of its latency: enough to end a tie. */
  private static final double UNHIDDEN_LATENCY = 0.1;

  /** Only a block's first chunk goes through the steps one by one; the rest overlap. */
  Estimate estimate(Choice choice, long bytes) {
    double passes = Math.max(1, bytes / passBytes);
    double serialBytes = Math.min((double) bytes, passes * overlapBytes);
    double path =
        passes * latencyNanos
            + serialBytes * serialNanosPerByte
            + (bytes - serialBytes) * busiestNanosPerByte;
    // A burst can make the path faster than call after call can be.
    double nanos = Math.max(path, bytes * busiestNanosPerByte + UNHIDDEN_LATENCY * latencyNanos);
    return new Estimate(
        choice,
        steps,
        Math.round(bytes * rankFraction),
        Math.round(bytes * networkFraction),
        nanos);
  }
}
