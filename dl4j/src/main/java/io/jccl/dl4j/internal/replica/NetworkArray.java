package io.jccl.dl4j.internal.replica;

import io.jccl.dl4j.internal.network.HostArrays;
import io.jccl.training.internal.state.StateArray;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.function.IOConsumer;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.concurrency.AffinityManager.Location;
import org.nd4j.linalg.api.memory.pointers.PagedPointer;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * An ND4J vector as an array of state. It is read through ND4J's pointers, because a driver or a
 * task of {@code transform} may run where JCCL's own native code does not load.
 *
 * @param vector null for an empty array. A view with gaps goes through a copy that has none
 */
public record NetworkArray(@Nullable INDArray vector) implements StateArray {
  @Override
  public long bytes() {
    return vector == null ? 0 : vector.length() * vector.dataType().width();
  }

  @Override
  public void writeTo(OutputStream out) throws IOException {
    if (vector != null) {
      byte[] piece = new byte[(int) Math.min(PIECE_BYTES, bytes())];
      forEachPiece(
          HostArrays.hasGaps(vector) ? vector.dup() : vector,
          memory -> {
            memory.get(piece, 0, memory.capacity());
            out.write(piece, 0, memory.capacity());
          });
    }
  }

  @Override
  public void readFrom(InputStream in) throws IOException {
    if (vector != null) {
      byte[] piece = new byte[(int) Math.min(PIECE_BYTES, bytes())];
      INDArray dense = HostArrays.hasGaps(vector) ? vector.ulike() : vector;
      forEachPiece(
          dense,
          memory -> {
            IOUtils.readFully(in, piece, 0, memory.capacity());
            memory.put(piece, 0, memory.capacity());
          });
      Nd4j.getAffinityManager().tagLocation(dense, Location.HOST);
      if (HostArrays.hasGaps(vector)) {
        vector.assign(dense);
      }
    }
  }

  private void forEachPiece(INDArray dense, IOConsumer<ByteBuffer> action) throws IOException {
    long address = HostArrays.addressOf(dense);
    try {
      for (long offset = 0; offset < bytes(); offset += PIECE_BYTES) {
        long length = Math.min(PIECE_BYTES, bytes() - offset);
        action.accept(
            new PagedPointer(address + offset).asBytePointer().capacity(length).asBuffer());
      }
    } finally {
      Reference.reachabilityFence(dense);
    }
  }
}
