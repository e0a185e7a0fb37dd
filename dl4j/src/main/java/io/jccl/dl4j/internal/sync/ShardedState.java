package io.jccl.dl4j.internal.sync;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.dl4j.internal.network.NetworkState;
import java.util.List;
import java.util.stream.IntStream;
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

  private interface Copy {
    void bytes(int inWhole, int inShard, int length);
  }

  ShardedState(List<Bucket> buckets, DataType type, Communicator communicator) {
    this.buckets = buckets;
    this.communicator = communicator;
    width = type.width();
    long length = bytesOf(communicator.rank()) / width;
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

  private int bytesOf(int rank) {
    return bytes(piecesOf(rank).stream().mapToLong(each -> each.planes() * each.length()).sum());
  }

  private int bytes(long values) {
    return Math.toIntExact(values * width);
  }

  private void forEachPlane(int rank, Copy copy) {
    int inShard = 0;
    for (Piece piece : piecesOf(rank)) {
      for (int plane = 0; plane < piece.planes(); plane++) {
        copy.bytes(bytes(piece.stateStart(plane)), inShard, bytes(piece.length()));
        inShard += bytes(piece.length());
      }
    }
  }

  void adopt(byte[] whole) {
    byte[] shard = new byte[bytesOf(communicator.rank())];
    forEachPlane(
        communicator.rank(),
        (inWhole, inShard, length) -> System.arraycopy(whole, inWhole, shard, inShard, length));
    NetworkState.overwrite(own, shard);
  }

  /** As {@link Update#gatherState}. */
  byte[] gather() {
    if (communicator.rank() != 0) {
      communicator.send(Buffer.of(NetworkState.bytesOf(own)), 0);
      return new byte[0];
    }
    byte[] whole = new byte[IntStream.range(0, communicator.size()).map(this::bytesOf).sum()];
    for (int rank = 0; rank < communicator.size(); rank++) {
      byte[] shard = rank == 0 ? NetworkState.bytesOf(own) : new byte[bytesOf(rank)];
      if (rank != 0) {
        communicator.receive(Buffer.of(shard), rank);
      }
      forEachPlane(
          rank,
          (inWhole, inShard, length) -> System.arraycopy(shard, inShard, whole, inWhole, length));
    }
    return whole;
  }
}
