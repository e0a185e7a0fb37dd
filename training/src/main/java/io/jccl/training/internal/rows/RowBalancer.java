package io.jccl.training.internal.rows;

import io.jccl.Buffer;
import io.jccl.Communicator;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.function.ObjIntConsumer;

/**
 * Redistributes the rows of all {@link RowShares} round-robin, so that the shares' counts differ by
 * one at most. The cluster's shuffle does not ensure that: it places each row by a hash of its
 * values, and so puts all copies of a frequent row in one share. The outcome does not depend on
 * which rank holds which share.
 */
final class RowBalancer {
  /** Each share gives up about so many bytes in one round. */
  private static final int ROUND_BYTES = 1 << 20;

  private RowBalancer() {}

  /**
   * Gives the sink this rank's part of all rows, each with the index of its share among this
   * rank's. Every rank must call this.
   *
   * @param sources the rows of each of this rank's shares
   * @param uncountedBytes the bytes of each row that do not count toward the size of a round
   */
  static void balance(
      List<Iterator<ByteBuffer>> sources,
      int uncountedBytes,
      RowShares shares,
      Communicator communicator,
      ObjIntConsumer<ByteBuffer> sink) {
    long[] counts = new long[communicator.size()];
    for (long distributed = 0; ; ) {
      List<ByteBuffer> outgoing = new ArrayList<>();
      for (Iterator<ByteBuffer> rows : sources) {
        for (int bytes = 0; bytes < ROUND_BYTES && rows.hasNext(); ) {
          ByteBuffer row = rows.next();
          bytes += row.remaining() - uncountedBytes;
          outgoing.add(row);
        }
      }
      communicator.allGather(Buffer.of(new long[] {outgoing.size()}), Buffer.of(counts));
      long end = distributed + Arrays.stream(counts).sum();
      if (end == distributed) {
        return;
      }
      long first = distributed + Arrays.stream(counts, 0, communicator.rank()).sum();
      ByteBuffer received = exchange(outgoing, first, shares, communicator);
      // Rows arrive in the order of their numbers, and a row's number gives its share.
      for (; distributed < end; distributed++) {
        int share = (int) (distributed % shares.count());
        if (shares.rankOf(share) == communicator.rank()) {
          sink.accept(RowStore.nextRow(received), share - shares.first());
        }
      }
    }
  }

  private static ByteBuffer exchange(
      List<ByteBuffer> outgoing, long first, RowShares shares, Communicator communicator) {
    int[] targets = new int[outgoing.size()];
    Arrays.setAll(targets, i -> shares.rankOf((int) ((first + i) % shares.count())));
    long[] sent = new long[communicator.size()];
    for (int i = 0; i < targets.length; i++) {
      sent[targets[i]] += Integer.BYTES + outgoing.get(i).remaining();
    }
    long[] incoming = new long[sent.length];
    communicator.allToAll(Buffer.of(sent), Buffer.of(incoming));

    byte[] out = new byte[Math.toIntExact(Arrays.stream(sent).sum())];
    long[] offsets = offsetsOf(sent);
    List<ByteBuffer> byPeer =
        Arrays.stream(offsets).mapToObj(at -> Packing.wrap(out).position((int) at)).toList();
    for (int i = 0; i < targets.length; i++) {
      RowStore.putRow(outgoing.get(i), byPeer.get(targets[i]));
    }
    byte[] in = new byte[Math.toIntExact(Arrays.stream(incoming).sum())];
    communicator.allToAllV(
        Buffer.of(out), sent, offsets, Buffer.of(in), incoming, offsetsOf(incoming));
    return Packing.wrap(in);
  }

  private static long[] offsetsOf(long[] counts) {
    long[] offsets = new long[counts.length];
    Arrays.setAll(offsets, i -> i == 0 ? 0 : offsets[i - 1] + counts[i - 1]);
    return offsets;
  }
}
