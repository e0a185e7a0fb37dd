package io.jccl.ml.internal.cluster;

import io.jccl.training.internal.loop.FitEnvironment;
import io.jccl.training.internal.state.ScratchFile;
import java.io.IOException;
import java.util.List;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.bytedeco.javacpp.Pointer;

/** The environment of a fit on Spark's driver and executors. */
public record SparkFitEnvironment() implements FitEnvironment {
  @Override
  public ScratchFile newScratchFile() throws IOException {
    return new SparkScratchFile();
  }

  @Override
  public int configuredCores() {
    return (int) Math.ceil(SparkEnv.get().conf().getDouble("spark.task.cpus", 1));
  }

  @Override
  public void throwIfCancelled() {
    TaskContext.get().killTaskIfInterrupted();
  }

  @Override
  public List<String> offHeapWarnings(long bytesPerProcess) {
    return OffHeapLimits.shortfalls(
        bytesPerProcess,
        SparkEnv.get().conf(),
        Runtime.getRuntime().maxMemory(),
        Pointer.maxPhysicalBytes());
  }
}
