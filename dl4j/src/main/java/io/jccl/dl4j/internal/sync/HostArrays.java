package io.jccl.dl4j.internal.sync;

import io.jccl.Buffer;
import io.jccl.ElementType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.executioner.OpExecutioner.ExecutionerType;

/** ND4J's arrays as JCCL's buffers, with no copy. */
final class HostArrays {
  private HostArrays() {}

  /** On a GPU backend an array's host address holds a stale copy, or nothing. */
  static void requireCpu(ExecutionerType backend) {
    if (backend != ExecutionerType.NATIVE_CPU) {
      throw new UnsupportedOperationException(
          ("JCCL syncs gradients only on ND4J's CPU backend, but the backend is %s. Put"
                  + " nd4j-native on the class path in its place.")
              .formatted(backend));
    }
  }

  /** The caller keeps the array reachable for as long as it uses the buffer. */
  static Buffer bufferOf(INDArray vector) {
    if (vector.length() > 1 && vector.elementWiseStride() != 1) {
      throw new IllegalArgumentException(
          "The network's parameters are a view with gaps; initialise it with a copy of them");
    }
    // Unlike data().address(), this counts a view's offset.
    return Buffer.wrap(vector.data().addressPointer().address(), typeOf(vector), vector.length());
  }

  static ElementType typeOf(INDArray array) {
    return switch (array.dataType()) {
      case FLOAT -> ElementType.FLOAT32;
      case DOUBLE -> ElementType.FLOAT64;
      case HALF -> ElementType.FLOAT16;
      default ->
          throw new IllegalArgumentException(
              "The network's data type is "
                  + array.dataType()
                  + "; expected HALF, FLOAT or DOUBLE");
    };
  }
}
