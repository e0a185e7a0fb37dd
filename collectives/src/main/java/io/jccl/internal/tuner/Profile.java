package io.jccl.internal.tuner;

/**
 * What a candidate costs, in terms that hold for any size. "Per byte" is per byte of the call, as
 * {@link Tuner#choose} counts them.
 *
 * @param latencyNanos the time for a message of no size
 * @param busiestNanosPerByte the work of the busiest rank or network link, which bounds the time
 * @param serialNanosPerByte the time if each step waited for the whole of the step before
 * @param blockFraction the mean size of a block, per byte
 * @param rankFraction the most that one rank sends, per byte
 * @param networkFraction the most that one server sends, per byte
 */
record Profile(
    int steps,
    double latencyNanos,
    double busiestNanosPerByte,
    double serialNanosPerByte,
    double blockFraction,
    double rankFraction,
    double networkFraction) {

  /** About what a link moves at a time. */
  private static final double CHUNK_BYTES = 64 << 10;

  /** Only a block's first chunk goes through the steps one by one; the rest overlap. */
  Estimate estimate(Choice choice, long bytes) {
    double serialBytes = Math.min((double) bytes, CHUNK_BYTES / blockFraction);
    double nanos =
        latencyNanos
            + serialBytes * serialNanosPerByte
            + (bytes - serialBytes) * busiestNanosPerByte;
    return new Estimate(
        choice,
        steps,
        Math.round(bytes * rankFraction),
        Math.round(bytes * networkFraction),
        nanos);
  }
}
