package io.jccl.training.internal.rows;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Rows in a framework's own tensors, whose memory these methods expose in the native byte order.
 * Each array holds one row after another, unpacked, in the types of the {@link RowFormat}.
 */
public interface Batch {
  int rows();

  ByteBuffer featureBytes();

  ByteBuffer labelBytes();

  /** Returns one weight for each row, in the type of the features, or null if rows have none. */
  @Nullable ByteBuffer weightBytes();
}
