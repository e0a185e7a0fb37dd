package io.jccl.training.internal.step;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.training.internal.model.ParameterRange;
import io.jccl.training.internal.state.StateArray;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import org.apache.commons.io.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * An array of state whose slices lie in the native memory of the ranks.
 *
 * <p>Every rank must call {@link #writeTo}, and only rank 0's stream gets the bytes. For {@link
 * #readFrom}, every rank's stream holds the whole array, and each rank keeps its own slices.
 *
 * @param slices the slices in the order of the whole array
 */
public record DistributedArray(List<Slice> slices, Communicator communicator)
    implements StateArray {
  /** This stands for the owner of a slice of which every rank has an equal copy. */
  public static final int EVERY_RANK = -1;

  /** Consecutive bytes of the whole array. The address is meaningful only on the owner. */
  public record Slice(int owner, long address, long bytes) {
    static Slice of(int owner, Buffer memory) {
      return new Slice(owner, memory.address(), memory.count() * memory.type().bytes());
    }

    public Buffer memory() {
      return Buffer.wrap(address, ElementType.INT8, bytes);
    }
  }

  /** Returns an array of which every rank has an equal copy. Null stands for an empty array. */
  static DistributedArray replicated(@Nullable Buffer memory, Communicator communicator) {
    return new DistributedArray(
        memory == null ? List.of() : List.of(Slice.of(EVERY_RANK, memory)), communicator);
  }

  /**
   * Returns an optimizer's state, of which each rank has that of its parts of the buckets, and all
   * that of the sparse tables.
   *
   * @param own as {@link io.jccl.training.internal.model.Replica.ShardOptimizer#state} returns it
   */
  static DistributedArray sharded(
      @Nullable Buffer own, ElementType type, List<Bucket> buckets, Communicator communicator) {
    SortedMap<Long, Slice> byStart = new TreeMap<>();
    for (int rank = 0; rank < communicator.size(); rank++) {
      long address = own == null ? 0 : own.address();
      for (Bucket bucket : buckets) {
        for (ParameterRange range : bucket.rangesOf(rank)) {
          long bytes = range.length() * type.bytes();
          for (int plane = 0; plane < range.parameter().statePlanes(); plane++) {
            if (!bucket.isSparse() || rank == communicator.rank()) {
              int owner = bucket.isSparse() ? EVERY_RANK : rank;
              byStart.put(range.stateStart(plane), new Slice(owner, address, bytes));
            }
            address += bytes;
          }
        }
      }
    }
    return new DistributedArray(List.copyOf(byStart.values()), communicator);
  }

  @Override
  public long bytes() {
    return slices.stream().mapToLong(Slice::bytes).sum();
  }

  /** Returns the slices, cut so that none is longer than a piece. They are alike on all ranks. */
  public List<Slice> pieces() {
    List<Slice> pieces = new ArrayList<>();
    for (Slice whole : slices) {
      for (long offset = 0; offset < whole.bytes; offset += PIECE_BYTES) {
        pieces.add(
            new Slice(
                whole.owner, whole.address + offset, Math.min(PIECE_BYTES, whole.bytes - offset)));
      }
    }
    return pieces;
  }

  @Override
  public void writeTo(OutputStream out) throws IOException {
    byte[] copy = new byte[communicator.rank() == 0 ? (int) Math.min(PIECE_BYTES, bytes()) : 0];
    for (Slice piece : pieces()) {
      int source = piece.owner == EVERY_RANK ? 0 : piece.owner;
      if (communicator.rank() == 0) {
        Buffer target = Buffer.of(copy).slice(0, piece.bytes);
        if (source == 0) {
          piece.memory().copyTo(target);
        } else {
          communicator.receive(target, source);
        }
        out.write(copy, 0, (int) piece.bytes);
      } else if (communicator.rank() == source) {
        communicator.send(piece.memory(), 0);
      }
    }
  }

  @Override
  public void readFrom(InputStream in) throws IOException {
    byte[] copy = new byte[(int) Math.min(PIECE_BYTES, bytes())];
    for (Slice piece : pieces()) {
      if (piece.owner == EVERY_RANK || piece.owner == communicator.rank()) {
        IOUtils.readFully(in, copy, 0, (int) piece.bytes);
        Buffer.of(copy).slice(0, piece.bytes).copyTo(piece.memory());
      } else {
        in.skipNBytes(piece.bytes);
      }
    }
  }
}
