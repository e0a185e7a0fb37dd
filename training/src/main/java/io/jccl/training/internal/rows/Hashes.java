package io.jccl.training.internal.rows;

import java.nio.ByteBuffer;
import org.apache.commons.codec.digest.MurmurHash3;

/**
 * The hashes of rows and of seeds. They must never change: checkpoints hold them, and the position
 * in a checkpoint refers to the order of rows that follows from them.
 */
public final class Hashes {
  private Hashes() {}

  /** Returns a hash that is never 0, since a framework may take a seed of 0 for "pick one". */
  public static long of(long... parts) {
    ByteBuffer bytes = Packing.wrap(new byte[parts.length * Long.BYTES]);
    bytes.asLongBuffer().put(parts);
    return of(bytes) | 1;
  }

  /** Returns the hash of the remaining bytes of a buffer on the heap. */
  public static long of(ByteBuffer bytes) {
    return MurmurHash3.hash128x64(
        bytes.array(), bytes.arrayOffset() + bytes.position(), bytes.remaining(), 0)[0];
  }
}
