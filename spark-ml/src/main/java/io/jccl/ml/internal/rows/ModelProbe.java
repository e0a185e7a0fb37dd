package io.jccl.ml.internal.rows;

import io.jccl.ElementType;
import io.jccl.training.internal.rows.InputFormat;
import io.jccl.training.internal.rows.RowFormat;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Lets the code that converts Spark's rows to tensors ask a model of any framework what it takes,
 * and try inputs on it. One thread at a time may use a probe, and it never changes the weights that
 * a fit starts from.
 *
 * <p>An <i>id</i> is a feature by which an embedding layer looks up a row of its table, so it must
 * reach the model as an exact whole number.
 */
public interface ModelProbe {
  /** The kinds of loss that need their labels in a particular form. */
  enum LossKind {
    /** The loss takes a probability for each class. */
    CROSS_ENTROPY,
    /** The loss takes the number of a class. */
    SPARSE_CROSS_ENTROPY,
    /** The loss takes a number from 0 for no to 1 for yes, for each output. */
    BINARY_CROSS_ENTROPY,
    /** The loss takes -1 for no and 1 for yes, and ignores a 0. */
    HINGE,
    /** The loss takes several outputs as the distribution of one target. */
    MIXTURE_DENSITY,
    OTHER
  }

  /** Returns the type into which the model converts every feature that is no id. */
  ElementType type();

  LossKind lossKind();

  /** Returns the shapes to try for so many features, if the user has given none. */
  List<int[]> likelyShapes(int features);

  /**
   * Returns the range of each feature that is an id, and null for each other. The array may be
   * empty if there are no ids.
   */
  @Nullable IdRange[] idRanges(int[] shape);

  /**
   * Returns the outputs for each row of a batch, and throws if the model does not take the format.
   *
   * @param fill writes all values of one row after another into the batch's memory, which starts as
   *     zeros
   */
  double[][] outputs(InputFormat input, int rows, Consumer<ByteBuffer> fill);

  /** Returns the native memory that one row takes, as the input and in every layer's output. */
  long bytesPerRow(InputFormat input);

  /** Computes the loss of a row of zeros, and throws if the model does not take such a row. */
  void tryLoss(RowFormat format, boolean weighted);

  /** Throws IllegalArgumentException with the cause, if the model cannot train on such rows. */
  default void tryTraining(InputFormat input) {}

  /** Frees what the framework keeps for the calling thread, whose task has ended. */
  void releaseThread();
}
