package io.jccl.internal.gpu.driver;

/** The calls to a GPU's driver that a user's CUDA code would make, and JCCL itself never does. */
public record DriverCalls(Accelerator gpu) {
  /** The attribute's number in device_runtime.h. */
  private static final int STACK_BYTES = 3;

  public long stackBytes() {
    return gpu.check(gpu.runtime.attribute(gpu.index(), STACK_BYTES), "tell its stack size");
  }

  /** Returns an executable graph of what {@code work} puts on the stream. */
  public long capture(long stream, Runnable work) {
    gpu.check(gpu.runtime.beginCapture(gpu.index(), stream), "begin a capture");
    try {
      work.run();
    } catch (RuntimeException e) {
      long graph = gpu.runtime.endCapture(gpu.index(), stream);
      if (graph > 0) {
        destroyGraph(graph);
      }
      throw e;
    }
    return gpu.check(gpu.runtime.endCapture(gpu.index(), stream), "end a capture");
  }

  public void replay(long graph, long stream) {
    gpu.check(gpu.runtime.replay(gpu.index(), graph, stream), "launch a graph");
  }

  public void destroyGraph(long graph) {
    gpu.runtime.destroyGraph(gpu.index(), graph);
  }

  /** How many captured calls are in graphs that the driver has not yet destroyed. */
  public long graphsInUse() {
    synchronized (gpu) {
      return gpu.watches.stream().filter(watch -> !gpu.runtime.isGraphGone(watch)).count();
    }
  }
}
