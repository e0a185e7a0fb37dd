package io.jccl.dl4j.internal.network;

import static io.jccl.dl4j.internal.network.StateArray.PIECE_BYTES;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import org.apache.commons.io.IOUtils;
import org.nd4j.linalg.api.memory.pointers.PagedPointer;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * A range of native memory, whose owner must stay reachable while the range is used. It is read
 * through ND4J's pointers, because a driver may run where JCCL's own native code does not.
 */
public record NativeBytes(long address, long bytes) implements StateArray {

  /** The memory of a vector that has no gaps between its elements. */
  public static NativeBytes of(INDArray vector) {
    return new NativeBytes(
        vector.data().addressPointer().address(), vector.length() * vector.dataType().width());
  }

  @Override
  public void writeTo(OutputStream out) throws IOException {
    byte[] piece = new byte[(int) Math.min(PIECE_BYTES, bytes)];
    for (long offset = 0; offset < bytes; offset += PIECE_BYTES) {
      ByteBuffer memory = pieceAt(offset);
      memory.get(piece, 0, memory.capacity());
      out.write(piece, 0, memory.capacity());
    }
  }

  @Override
  public void readFrom(InputStream in) throws IOException {
    byte[] piece = new byte[(int) Math.min(PIECE_BYTES, bytes)];
    for (long offset = 0; offset < bytes; offset += PIECE_BYTES) {
      ByteBuffer memory = pieceAt(offset);
      IOUtils.readFully(in, piece, 0, memory.capacity());
      memory.put(piece, 0, memory.capacity());
    }
  }

  private ByteBuffer pieceAt(long offset) {
    return new PagedPointer(address + offset)
        .asBytePointer()
        .capacity(Math.min(PIECE_BYTES, bytes - offset))
        .asBuffer();
  }
}
