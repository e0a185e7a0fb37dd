package io.jccl.dl4j.internal.data;

import java.nio.ByteBuffer;
import org.apache.commons.codec.digest.MurmurHash3;

/** Checkpoints hold these hashes, and their positions count on the orders that follow from them. */
public final class Hashes {
  private Hashes() {}

  /** Never 0, which ND4J takes for "pick a seed". */
  public static long of(long... parts) {
    ByteBuffer bytes = Packing.wrap(new byte[parts.length * Long.BYTES]);
    bytes.asLongBuffer().put(parts);
    return of(bytes) | 1;
  }

  /** Of what remains in a buffer on the heap. */
  static long of(ByteBuffer bytes) {
    return MurmurHash3.hash128x64(
        bytes.array(), bytes.arrayOffset() + bytes.position(), bytes.remaining(), 0)[0];
  }
}
