package io.jccl.dl4j.internal.sync;

import io.jccl.Communicator;
import io.jccl.dl4j.internal.network.NativeBytes;
import io.jccl.dl4j.internal.network.StateArray;
import io.jccl.dl4j.internal.sync.DistributedArray.Segment;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** The updater's state for one rank's pieces: piece after piece, each with all its planes. */
final class ShardedState {
  private final List<Bucket> buckets;
  private final Communicator communicator;
  private final int width;
  private final @Nullable INDArray own;
  private long handedOut;

  ShardedState(List<Bucket> buckets, DataType type, Communicator communicator) {
    this.buckets = buckets;
    this.communicator = communicator;
    width = type.width();
    long length =
        piecesOf(communicator.rank()).stream()
            .mapToLong(each -> each.planes() * each.length())
            .sum();
    own = length == 0 ? null : Nd4j.create(type, length);
  }

  /** To be asked for each of this rank's pieces in turn. Null if its updater keeps no state. */
  @Nullable INDArray next(Piece piece) {
    long start = handedOut;
    handedOut += piece.planes() * piece.length();
    return own == null || handedOut == start ? null : HostArrays.slice(own, start, handedOut);
  }

  private List<Piece> piecesOf(int rank) {
    return buckets.stream().flatMap(bucket -> Piece.of(bucket, rank).stream()).toList();
  }

  /** All ranks' shards as one array, in the order of DL4J's own updater state. */
  StateArray whole() {
    long base = own == null ? 0 : NativeBytes.of(own).address();
    SortedMap<Long, Segment> byStart = new TreeMap<>();
    for (int rank = 0; rank < communicator.size(); rank++) {
      long address = base;
      for (Piece piece : piecesOf(rank)) {
        for (int plane = 0; plane < piece.planes(); plane++) {
          var memory = new NativeBytes(address, piece.length() * width);
          byStart.put(piece.stateStart(plane), new Segment(rank, memory));
          address += memory.bytes();
        }
      }
    }
    return new DistributedArray(List.copyOf(byStart.values()), communicator);
  }
}
