package io.jccl.dl4j.internal.network;

import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.Gpu;
import io.jccl.ReduceOp;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.concurrency.AffinityManager;
import org.nd4j.linalg.api.concurrency.AffinityManager.Location;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.executioner.OpExecutioner;
import org.nd4j.linalg.api.ops.executioner.OpExecutioner.ExecutionerType;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Arrays of ND4J's CUDA backend. Each has a copy on the host and one on the GPU, and ND4J must be
 * told which was written last.
 */
public record DeviceArrays(AffinityManager affinity, OpExecutioner executioner) {
  /** Returns null on any other backend. */
  public static @Nullable DeviceArrays ifOnCuda() {
    return Nd4j.getExecutioner().type() == ExecutionerType.CUDA
        ? new DeviceArrays(Nd4j.getAffinityManager(), Nd4j.getExecutioner())
        : null;
  }

  /** Returns the pointer that ND4J's own kernels get, which counts a view's offset. */
  public static long addressOf(INDArray vector) {
    return vector.data().platformAddress();
  }

  public void requireOn(Gpu gpu, INDArray array) {
    int actual = affinity.getDeviceForArray(array);
    if (actual != gpu.index()) {
      throw new IllegalArgumentException(
          ("The network is on GPU %s, but this rank has GPU %s. Before building it, call"
                  + " Nd4j.getAffinityManager().unsafeSetDevice(communicator.gpu().index())")
              .formatted(actual, gpu.index()));
    }
  }

  /** Sums in place. The call returns when it is done, so ND4J's streams need not wait for it. */
  public void sum(INDArray vector, ElementType type, Communicator communicator) {
    affinity.ensureLocation(vector, Location.DEVICE);
    // This waits for the streams on which this thread's backpropagation may still be running.
    executioner.commit();
    communicator.allReduce(
        communicator.gpu().wrap(addressOf(vector), type, vector.length()), ReduceOp.SUM);
    affinity.tagLocation(vector, Location.DEVICE);
  }
}
