package io.jccl.dl4j.internal.checkpoint;

import static java.util.Objects.requireNonNull;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.dl4j.internal.checkpoint.Checkpoint.Residual;
import io.jccl.dl4j.internal.network.NetworkState;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Moves a checkpoint's arrays between rank 0, which has the file, and the other ranks. */
public final class Handover {
  private Handover() {}

  /** Collective: gives every rank the state that rank 0 has. */
  public static NetworkState broadcast(@Nullable NetworkState own, Communicator communicator) {
    int[] head =
        own == null
            ? new int[4]
            : new int[] {
              own.weights().length, own.updater().length, own.iterations(), own.epochs()
            };
    communicator.broadcast(Buffer.of(head), 0);
    NetworkState state =
        own != null
            ? own
            : new NetworkState(new byte[head[0]], new byte[head[1]], head[2], head[3]);
    communicator.broadcast(Buffer.of(state.weights()), 0);
    communicator.broadcast(Buffer.of(state.updater()), 0);
    return state;
  }

  /** Collective: rank 0 must then fetch each of the residuals once, in order. Others get none. */
  public static List<Residual> collect(Buffer own, Communicator communicator) {
    if (communicator.rank() != 0) {
      communicator.send(own, 0);
      return List.of();
    }
    return IntStream.range(0, communicator.size())
        .<Residual>mapToObj(rank -> () -> fetch(rank, own, communicator))
        .toList();
  }

  private static byte[] fetch(int rank, Buffer own, Communicator communicator) {
    byte[] bytes = new byte[Math.toIntExact(own.count() * Float.BYTES)];
    if (rank == 0) {
      own.copyTo(floatsIn(bytes));
    } else {
      communicator.receive(floatsIn(bytes), rank);
    }
    return bytes;
  }

  /**
   * Collective: gives each rank its residual. Those of another number of ranks are dropped, which
   * costs one step's rounding.
   *
   * @param saved null but on rank 0
   */
  public static void handOut(@Nullable List<Residual> saved, Buffer own, Communicator communicator)
      throws IOException {
    if (!communicator.broadcastObject(saved != null && saved.size() == communicator.size(), 0)) {
      return;
    }
    if (communicator.rank() != 0) {
      communicator.receive(own, 0);
      return;
    }
    floatsIn(requireNonNull(saved).get(0).fetch()).copyTo(own);
    for (int rank = 1; rank < saved.size(); rank++) {
      communicator.send(floatsIn(saved.get(rank).fetch()), rank);
    }
  }

  private static Buffer floatsIn(byte[] bytes) {
    return Buffer.of(ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder()), ElementType.FLOAT32);
  }
}
