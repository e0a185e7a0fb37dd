package io.jccl.ml.internal.rows;

import io.jccl.ElementType;
import java.io.Serializable;

/**
 * The whole numbers that a feature may be if a model takes it as an id for an embedding layer. Both
 * ends are included.
 */
public record IdRange(long least, long most) implements Serializable {
  public boolean holds(double value) {
    return value >= least && value <= most && value == Math.rint(value);
  }

  /** Returns the number up to which a floating-point type holds every whole number. */
  public static long largestExactIn(ElementType type) {
    return switch (type) {
      case FLOAT64 -> 1L << 53;
      case FLOAT32 -> 1L << 24;
      default -> 1L << 11;
    };
  }
}
