package io.jccl.dl4j.internal.network;

import io.jccl.Buffer;
import io.jccl.ElementType;
import org.bytedeco.javacpp.Pointer;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.concurrency.AffinityManager.Location;
import org.nd4j.linalg.api.memory.pointers.PagedPointer;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.executioner.OpExecutioner.ExecutionerType;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.NDArrayIndex;

/** Converts between ND4J's arrays and JCCL's buffers in host memory, without copying. */
public final class HostArrays {
  private HostArrays() {}

  /** Refuses any backend but the CPU, since the trainer puts arrays in host memory of its own. */
  public static void requireCpu(ExecutionerType backend) {
    if (backend != ExecutionerType.NATIVE_CPU) {
      throw new UnsupportedOperationException(
          ("Dl4jTrainer runs only on ND4J's CPU backend, but the backend is %s. Put"
                  + " nd4j-native on the class path in its place, or use GradientSync.")
              .formatted(backend));
    }
  }

  /**
   * Returns the vector's memory. The caller keeps the vector reachable while it uses the buffer.
   */
  public static Buffer bufferOf(INDArray vector) {
    if (hasGaps(vector)) {
      throw new IllegalArgumentException(
          "The network's parameters are a view with gaps; initialise it with a copy of them");
    }
    return Buffer.wrap(addressOf(vector), typeOf(vector.dataType()), vector.length());
  }

  public static @Nullable Buffer bufferOrNull(@Nullable INDArray vector) {
    return vector == null ? null : bufferOf(vector);
  }

  public static boolean hasGaps(INDArray vector) {
    return vector.length() > 1 && vector.elementWiseStride() != 1;
  }

  public static long addressOf(INDArray vector) {
    // On the CUDA backend the host's copy may be stale, or not exist yet.
    Nd4j.getAffinityManager().ensureLocation(vector, Location.HOST);
    // Unlike data().address(), this pointer counts a view's offset.
    return vector.data().addressPointer().address();
  }

  /** Returns a row on the buffer, which the caller keeps open while it uses the row. */
  public static INDArray rowOn(Buffer buffer, DataType type) {
    return arrayOn(buffer, type, new long[] {1, buffer.count()});
  }

  /** As {@link #rowOn}, for any shape in row-major order. */
  static INDArray arrayOn(Buffer buffer, DataType type, long[] shape) {
    Pointer memory = new PagedPointer(buffer.address()).capacity(buffer.count());
    return Nd4j.create(Nd4j.createBuffer(memory, buffer.count(), type), shape);
  }

  public static INDArray slice(INDArray vector, long start, long end) {
    return vector.get(NDArrayIndex.interval(start, end));
  }

  /** Uses BLAS, which is several times as fast at this as ND4J's norm, but has no float16. */
  public static double sumOfSquares(INDArray vector) {
    return vector.dataType() == DataType.FLOAT16
        ? Math.pow(vector.norm2Number().doubleValue(), 2)
        : Nd4j.getBlasWrapper().level1().dot(vector.length(), 1, vector, vector);
  }

  public static ElementType typeOf(DataType type) {
    return switch (type) {
      case FLOAT -> ElementType.FLOAT32;
      case DOUBLE -> ElementType.FLOAT64;
      case HALF -> ElementType.FLOAT16;
      default ->
          throw new IllegalArgumentException(
              "The network's data type is " + type + "; expected HALF, FLOAT or DOUBLE");
    };
  }
}
