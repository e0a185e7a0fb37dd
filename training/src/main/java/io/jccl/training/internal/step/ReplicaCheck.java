package io.jccl.training.internal.step;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;
import org.jspecify.annotations.Nullable;

/** Compares the replicas of all ranks. Every rank must make each call that takes a communicator. */
public final class ReplicaCheck {
  private static final int PIECE_BYTES = 1 << 16;

  private ReplicaCheck() {}

  /** Returns every rank's numbers, by rank. */
  public static long[][] gather(long[] own, Communicator communicator) {
    long[] all = new long[own.length * communicator.size()];
    communicator.allGather(Buffer.of(own), Buffer.of(all));
    return IntStream.range(0, communicator.size())
        .mapToObj(rank -> Arrays.copyOfRange(all, rank * own.length, (rank + 1) * own.length))
        .toArray(long[][]::new);
  }

  /** Returns the ranks whose numbers differ from rank 0's. */
  public static int[] differFromFirst(long[][] byRank) {
    return IntStream.range(1, byRank.length)
        .filter(rank -> !Arrays.equals(byRank[0], byRank[rank]))
        .toArray();
  }

  /**
   * Compares two 32-bit checksums of different polynomials, which run at the speed of memory.
   *
   * @throws IllegalStateException on every rank if the replicas differ
   */
  public static void verify(
      Buffer weights, @Nullable Buffer optimizerState, int iterations, Communicator communicator) {
    Checksum first = new CRC32();
    Checksum second = new CRC32C();
    byte[] piece = new byte[PIECE_BYTES];
    for (Buffer elements :
        optimizerState == null ? List.of(weights) : List.of(weights, optimizerState)) {
      long bytes = elements.count() * elements.type().bytes();
      for (long done = 0; done < bytes; done += PIECE_BYTES) {
        int length = (int) Math.min(PIECE_BYTES, bytes - done);
        Buffer.wrap(elements.address() + done, ElementType.INT8, length)
            .copyTo(Buffer.of(piece).slice(0, length));
        first.update(piece, 0, length);
        second.update(piece, 0, length);
      }
    }
    long[] summary = {first.getValue(), second.getValue(), iterations};
    int[] drifted = differFromFirst(gather(summary, communicator));
    if (drifted.length > 0) {
      throw new IllegalStateException(
          ("The replicas on ranks %s differ from rank 0's in weights, updater state or iteration"
                  + " count. All ranks must use the same configuration, and change the network"
                  + " only alike.")
              .formatted(Arrays.toString(drifted)));
    }
  }
}
