package io.jccl.ml.internal.optimize;

import breeze.linalg.DenseVector;
import java.io.IOException;
import java.io.InputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Writes and reads an optimizer's state, for a restart within one fit. It is the number of
 * parameters, the state's objects by Java's serialization, and then each of their vectors whole, so
 * that it does not depend on the number of ranks.
 *
 * <p>Among the objects, an {@code AtomicInteger} stands for a vector by its number, or for {@code
 * live}. That placeholder must be a class of the JDK's, since Scala's collections read their
 * elements with Spark's class loader, which may not see JCCL.
 *
 * @param gather returns the whole of a vector, given this rank's part
 * @param first the first parameter of this rank's part
 * @param partLength the length of a part, which has zeros past the last parameter
 * @param live an object that the state refers to, but that belongs to one run of the ranks. It is
 *     not written, and the reader puts its own in that place
 */
record OptimizerCheckpoint(
    int parameters, UnaryOperator<double[]> gather, int first, int partLength, Object live) {
  private static final int LIVE = -1;

  /** The state has two vectors for each remembered step, and a few for the current point. */
  long estimatedBytes() {
    return (2L * Problem.HISTORY_LENGTH + 4) * parameters * Double.BYTES;
  }

  /** Returns all parameters of a vector, given this rank's part. Every rank must call this. */
  double[] whole(double[] part) {
    return Arrays.copyOf(gather.apply(part), parameters);
  }

  double[] partOf(double[] whole) {
    int from = Math.min(first, parameters);
    return Arrays.copyOfRange(whole, from, from + partLength);
  }

  void write(Object state, OutputStream checkpoint) throws IOException {
    List<double[]> parts = new ArrayList<>();
    var out =
        new ObjectOutputStream(checkpoint) {
          {
            enableReplaceObject(true);
          }

          @Override
          protected Object replaceObject(Object object) {
            if (object instanceof DenseVector.SerializedForm vector) {
              parts.add((double[]) vector.data());
              return new AtomicInteger(parts.size() - 1);
            }
            return object == live ? new AtomicInteger(LIVE) : object;
          }
        };
    out.writeInt(parameters);
    out.writeObject(state);
    for (double[] part : parts) {
      double[] whole = gather.apply(part);
      for (int i = 0; i < parameters; i++) {
        out.writeDouble(whole[i]);
      }
    }
    out.flush();
  }

  /** Returns null if the checkpoint has another number of parameters. */
  @Nullable Object read(InputStream checkpoint) throws IOException {
    List<double[]> parts = new ArrayList<>();
    var in =
        new ObjectInputStream(checkpoint) {
          {
            enableResolveObject(true);
          }

          @Override
          protected Object resolveObject(Object object) {
            if (!(object instanceof AtomicInteger number)) {
              return object;
            }
            if (number.get() == LIVE) {
              return live;
            }
            parts.add(new double[partLength]);
            return BreezeFunction.vectorOf(parts.get(number.get()));
          }
        };
    if (in.readInt() != parameters) {
      return null;
    }
    Object state;
    try {
      state = in.readObject();
    } catch (ClassNotFoundException e) {
      throw new IOException("Cannot read the optimizer's checkpoint", e);
    }
    for (double[] part : parts) {
      for (int i = 0; i < parameters; i++) {
        double value = in.readDouble();
        if (i >= first && i - first < partLength) {
          part[i - first] = value;
        }
      }
    }
    return state;
  }
}
