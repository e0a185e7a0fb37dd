package io.jccl.dl4j.internal.data;

import io.jccl.Buffer;
import io.jccl.Communicator;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;

/**
 * Deals all ranks' rows out in turn, like cards, so that their counts differ by one at most. A hash
 * alone would put all copies of a common row on one rank.
 */
final class Dealer {
  private static final int ROUND_BYTES = 1 << 20;

  private Dealer() {}

  /** Collective. */
  static void deal(
      Iterator<ByteBuffer> rows, Communicator communicator, Consumer<ByteBuffer> taker) {
    long[] counts = new long[communicator.size()];
    for (long dealt = 0; ; dealt += Arrays.stream(counts).sum()) {
      List<ByteBuffer> hand = new ArrayList<>();
      for (int bytes = 0; bytes < ROUND_BYTES && rows.hasNext(); ) {
        ByteBuffer row = rows.next();
        bytes += row.remaining();
        hand.add(row);
      }
      communicator.allGather(Buffer.of(new long[] {hand.size()}), Buffer.of(counts));
      if (Arrays.stream(counts).sum() == 0) {
        return;
      }
      long first = dealt + Arrays.stream(counts, 0, communicator.rank()).sum();
      ByteBuffer received = exchange(hand, first, communicator);
      while (received.hasRemaining()) {
        taker.accept(RowStore.nextRow(received));
      }
    }
  }

  private static ByteBuffer exchange(List<ByteBuffer> hand, long first, Communicator communicator) {
    int size = communicator.size();
    long[] sent = new long[size];
    for (int i = 0; i < hand.size(); i++) {
      sent[(int) ((first + i) % size)] += Integer.BYTES + hand.get(i).remaining();
    }
    long[] taken = new long[size];
    communicator.allToAll(Buffer.of(sent), Buffer.of(taken));
    byte[] out = new byte[Math.toIntExact(Arrays.stream(sent).sum())];
    ByteBuffer byPeer = Packing.wrap(out);
    for (int peer = 0; peer < size; peer++) {
      for (int i = Math.floorMod(peer - first, size); i < hand.size(); i += size) {
        RowStore.putRow(hand.get(i), byPeer);
      }
    }
    byte[] in = new byte[Math.toIntExact(Arrays.stream(taken).sum())];
    communicator.allToAllV(
        Buffer.of(out), sent, offsetsOf(sent), Buffer.of(in), taken, offsetsOf(taken));
    return Packing.wrap(in);
  }

  private static long[] offsetsOf(long[] counts) {
    long[] offsets = new long[counts.length];
    Arrays.setAll(offsets, i -> i == 0 ? 0 : offsets[i - 1] + counts[i - 1]);
    return offsets;
  }
}
