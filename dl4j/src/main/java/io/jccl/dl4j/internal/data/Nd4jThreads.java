package io.jccl.dl4j.internal.data;

import org.apache.spark.TaskContext;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.nativeblas.NativeOpsHolder;

/** Keeps ND4J to the cores that Spark gave a task; left alone, each task would use the host's. */
public final class Nd4jThreads {
  private Nd4jThreads() {}

  /** ND4J's and BLAS's counts belong to the process, whose tasks all have the same cores. */
  public static synchronized void followTask() {
    int cores = TaskContext.get().cpus();
    Nd4j.getEnvironment().setMaxMasterThreads(cores);
    if (Nd4j.factory().blas().getMaxThreads() != cores) {
      Nd4j.factory().blas().setMaxThreads(cores);
    }
    // OpenMP's count belongs to the calling thread.
    NativeOpsHolder.getInstance().getDeviceNativeOps().setOmpNumThreads(cores);
  }
}
