package io.jccl.dl4j.internal.sync;

import io.jccl.Buffer;
import io.jccl.Communicator;
import java.util.HashMap;
import java.util.Map;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** ND4J's arrays on the communicator's memory, which the ranks of a host read in place. */
final class StepMemory implements AutoCloseable {
  private final Communicator communicator;
  private final Map<Long, Buffer> byAddress = new HashMap<>();

  StepMemory(Communicator communicator) {
    this.communicator = communicator;
  }

  /** A zeroed row. If it is shared, it must not be touched after {@link #close}. */
  INDArray allocate(DataType type, long length, boolean shared) {
    if (!shared) {
      return Nd4j.create(type, 1, length);
    }
    Buffer buffer = communicator.allocate(HostArrays.typeOf(type), length);
    byAddress.put(buffer.address(), buffer);
    return HostArrays.rowOn(buffer, type);
  }

  /** For all of an array that {@link #allocate} gave. */
  Buffer bufferOf(INDArray array) {
    Buffer wrapped = HostArrays.bufferOf(array);
    return byAddress.getOrDefault(wrapped.address(), wrapped);
  }

  @Override
  public void close() {
    byAddress.values().forEach(Buffer::close);
  }
}
