package io.jccl.ml.internal.rows;

import io.jccl.ElementType;
import io.jccl.training.internal.rows.Batch;
import io.jccl.training.internal.rows.OutputTensor;
import io.jccl.training.internal.rows.RowFormat;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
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

  /**
   * What the columns of one input hold.
   *
   * @param shape that of the first row, or the one that the user has given
   * @param integers whether the columns' types hold only whole numbers
   */
  record InputData(Source source, int[] shape, boolean integers) {
    /** Where the shape comes from. */
    public enum Source {
      /** The input is one number. */
      NUMBER,
      /** The input is a vector, or several columns that are joined into one. */
      VECTOR,
      /** The input is one array, which may be nested. Only such an input can be a sequence. */
      ARRAY,
      /** The user has set the shape, so no other may be tried. */
      GIVEN
    }

    public int size() {
      return NumericColumn.sizeOf(shape);
    }

    /** Returns whether the data could be a sequence: an array of numbers, or of arrays of them. */
    public boolean mayBeSequence() {
      return source == Source.ARRAY && shape.length <= 2;
    }

    /** Returns the shape of one step, were this a sequence. */
    public int[] stepShape() {
      return Arrays.copyOfRange(shape, 1, shape.length);
    }
  }

  /**
   * One way in which a model may take an input.
   *
   * @param shape that of a row, or of a step of a sequence
   * @param type as in {@link TensorFormat}
   * @param movesChannelsLast whether an image's first dimension is to become its last
   */
  record InputOption(
      int[] shape, ElementType type, boolean isSequence, boolean movesChannelsLast) {}

  /** Returns the type into which the model converts every feature that is no id. */
  ElementType type();

  /** Returns the names of the inputs that take columns, if the user has given this many columns. */
  List<String> inputNames(int columns);

  /** Returns the name of an output, once {@link #outputs} has run. */
  String outputName(int output);

  /** Returns the kind of loss of an output that has this label column and {@code width} values. */
  LossKind lossKind(int output, String label, int width);

  /** Returns the ways to try, from the likeliest. A model may keep no record of what it takes. */
  List<InputOption> optionsFor(String input, InputData data);

  /** Returns whether a trial has failed for an input's type, which tells a user little. */
  default boolean isAboutType(RuntimeException failure) {
    return false;
  }

  /** Returns whether the outputs so far have had anything random in them. */
  default boolean drawsRandomNumbers() {
    return false;
  }

  /** Returns why the model needs sequences of one length though it runs on any, if it does. */
  default Optional<String> obstacleToAnyLength() {
    return Optional.empty();
  }

  /**
   * Returns the range of each feature of an input that is an id, and null for each other. For a
   * sequence these are the features of a step, unless the steps differ in their ranges. The array
   * may be empty if there are no ids.
   *
   * @param zeros is one row that the model takes
   */
  @Nullable IdRange[] idRanges(Batch zeros, int input);

  /** Runs the model on the batch's inputs, and throws if it does not take them. */
  List<OutputTensor> outputs(Batch batch);

  /**
   * Returns the native memory that this one row takes, as the input and in every layer's output.
   */
  long bytesPerRow(Batch row);

  /** Computes the loss of a batch, and throws if the model does not take its labels or weights. */
  void tryLoss(RowFormat format, Batch batch);

  /**
   * Throws IllegalArgumentException with the cause, if the model cannot train on such rows.
   *
   * @param zeros has two rows
   */
  default void tryTraining(RowFormat format, Batch zeros) {}

  /** Frees what the framework keeps for the calling thread, whose task has ended. */
  void releaseThread();
}
