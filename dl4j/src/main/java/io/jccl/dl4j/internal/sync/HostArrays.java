package io.jccl.dl4j.internal.sync;

import io.jccl.Buffer;
import io.jccl.ElementType;
import org.bytedeco.javacpp.Pointer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.concurrency.AffinityManager.Location;
import org.nd4j.linalg.api.memory.pointers.PagedPointer;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.executioner.OpExecutioner.ExecutionerType;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.NDArrayIndex;

/** ND4J's arrays as JCCL's buffers, with no copy. */
final class HostArrays {
  private HostArrays() {}

  /** For the trainer, which puts arrays in host memory of its own. */
  static void requireCpu(ExecutionerType backend) {
    if (backend != ExecutionerType.NATIVE_CPU) {
      throw new UnsupportedOperationException(
          ("Dl4jTrainer runs only on ND4J's CPU backend, but the backend is %s. Put"
                  + " nd4j-native on the class path in its place, or use GradientSync.")
              .formatted(backend));
    }
  }

  /** The caller keeps the array reachable for as long as it uses the buffer. */
  static Buffer bufferOf(INDArray vector) {
    // On the CUDA backend the host's copy may be stale, or not exist yet.
    Nd4j.getAffinityManager().ensureLocation(vector, Location.HOST);
    if (vector.length() > 1 && vector.elementWiseStride() != 1) {
      throw new IllegalArgumentException(
          "The network's parameters are a view with gaps; initialise it with a copy of them");
    }
    // Unlike data().address(), this counts a view's offset.
    return Buffer.wrap(
        vector.data().addressPointer().address(), typeOf(vector.dataType()), vector.length());
  }

  /** The caller keeps the buffer open for as long as it uses the array. */
  static INDArray rowOn(Buffer buffer, DataType type) {
    Pointer memory = new PagedPointer(buffer.address()).capacity(buffer.count());
    return Nd4j.create(Nd4j.createBuffer(memory, buffer.count(), type), 1, buffer.count());
  }

  static INDArray slice(INDArray vector, long start, long end) {
    return vector.get(NDArrayIndex.interval(start, end));
  }

  /** BLAS is several times as fast at this as ND4J's norm, but has no float16. */
  static double sumOfSquares(INDArray vector) {
    return vector.dataType() == DataType.FLOAT16
        ? Math.pow(vector.norm2Number().doubleValue(), 2)
        : Nd4j.getBlasWrapper().level1().dot(vector.length(), 1, vector, vector);
  }

  static ElementType typeOf(DataType type) {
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
