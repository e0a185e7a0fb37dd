package io.jccl;

import io.jccl.internal.bootstrap.ObjectCodec;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Collectives on objects: first the lengths, then the bytes. */
final class ObjectCalls {
  private final Communicator comm;
  private final ObjectCodec codec = ObjectCodec.load();

  ObjectCalls(Communicator comm) {
    this.comm = comm;
  }

  @Nullable Object broadcast(@Nullable Object value, int root) {
    boolean isRoot = comm.rank() == root;
    byte[] mine = isRoot ? codec.encode(value) : new byte[0];
    int[] length = {mine.length};
    comm.broadcast(Buffer.of(length), root);
    byte[] bytes = isRoot ? mine : allocate(length[0]);
    comm.broadcast(Buffer.of(bytes), root);
    return isRoot ? value : decode(bytes, 0, bytes.length, root);
  }

  List<@Nullable Object> allGather(@Nullable Object value) {
    byte[] mine = codec.encode(value);
    long[] lengths = new long[comm.size()];
    comm.allGather(Buffer.of(new long[] {mine.length}), Buffer.of(lengths));
    long total = Arrays.stream(lengths).sum();
    if (total > ObjectCodec.MOST_BYTES) {
      throw new IllegalArgumentException(
          "the objects take " + total + " bytes; the limit is 1 GiB");
    }
    long[] offsets = new long[comm.size()];
    Arrays.setAll(offsets, rank -> rank == 0 ? 0 : offsets[rank - 1] + lengths[rank - 1]);
    byte[] bytes = allocate((int) total);
    comm.allGatherV(Buffer.of(mine), Buffer.of(bytes), lengths, offsets);
    List<@Nullable Object> values = new ArrayList<>();
    for (int rank = 0; rank < comm.size(); rank++) {
      values.add(rank == comm.rank() ? value : decode(bytes, offsets[rank], lengths[rank], rank));
    }
    return Collections.unmodifiableList(values);
  }

  private byte[] allocate(int bytes) {
    try {
      return new byte[bytes];
    } catch (OutOfMemoryError e) {
      throw failAll("no room on the heap for objects of " + bytes + " bytes", e);
    }
  }

  private @Nullable Object decode(byte[] bytes, long offset, long length, int from) {
    try {
      return codec.decode(bytes, (int) offset, (int) length);
    } catch (RuntimeException | Error e) {
      throw failAll("cannot read the object of rank " + from + ": " + e, e);
    }
  }

  /** The other ranks go on as if this one had the objects, so a failure here is theirs too. */
  private JcclException failAll(String message, Throwable cause) {
    JcclException failure = new JcclException(message, cause);
    comm.abort(failure);
    return failure;
  }
}
