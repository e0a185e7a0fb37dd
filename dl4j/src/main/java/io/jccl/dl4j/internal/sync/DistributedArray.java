package io.jccl.dl4j.internal.sync;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.dl4j.internal.network.NativeBytes;
import io.jccl.dl4j.internal.network.StateArray;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * An array of state whose segments lie on the ranks.
 *
 * <p>{@link #writeTo} is collective, and only rank 0's stream gets the bytes. For {@link
 * #readFrom}, every rank's stream holds the whole array, and each rank keeps its own segments.
 *
 * @param segments in the order of the whole array
 */
record DistributedArray(List<Segment> segments, Communicator communicator) implements StateArray {
  /** The owner of a segment of which every rank has an equal copy. */
  private static final int EVERY_RANK = -1;

  /**
   * Consecutive bytes of the whole array.
   *
   * @param memory has a length on every rank, but a meaningful address only on the owner
   */
  record Segment(int owner, NativeBytes memory) {}

  /** An array of which every rank has an equal copy. Null stands for an empty one. */
  static DistributedArray replicated(@Nullable INDArray vector, Communicator communicator) {
    return new DistributedArray(
        vector == null ? List.of() : List.of(new Segment(EVERY_RANK, NativeBytes.of(vector))),
        communicator);
  }

  @Override
  public long bytes() {
    return segments.stream().mapToLong(segment -> segment.memory.bytes()).sum();
  }

  @Override
  public void writeTo(OutputStream out) throws IOException {
    for (Segment segment : segments) {
      int source = segment.owner == EVERY_RANK ? 0 : segment.owner;
      if (communicator.rank() == 0 && source == 0) {
        segment.memory.writeTo(out);
      } else if (communicator.rank() == 0) {
        receive(segment, out);
      } else if (communicator.rank() == source) {
        send(segment.memory);
      }
    }
  }

  private void send(NativeBytes memory) {
    for (long offset = 0; offset < memory.bytes(); offset += PIECE_BYTES) {
      long length = Math.min(PIECE_BYTES, memory.bytes() - offset);
      communicator.send(Buffer.wrap(memory.address() + offset, ElementType.INT8, length), 0);
    }
  }

  private void receive(Segment segment, OutputStream out) throws IOException {
    byte[] piece = new byte[(int) Math.min(PIECE_BYTES, segment.memory.bytes())];
    for (long left = segment.memory.bytes(); left > 0; left -= PIECE_BYTES) {
      int length = (int) Math.min(PIECE_BYTES, left);
      communicator.receive(Buffer.of(piece).slice(0, length), segment.owner);
      out.write(piece, 0, length);
    }
  }

  @Override
  public void readFrom(InputStream in) throws IOException {
    for (Segment segment : segments) {
      if (segment.owner == EVERY_RANK || segment.owner == communicator.rank()) {
        segment.memory.readFrom(in);
      } else {
        in.skipNBytes(segment.memory.bytes());
      }
    }
  }
}
