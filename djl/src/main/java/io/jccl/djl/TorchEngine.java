package io.jccl.djl;

import ai.djl.engine.Engine;
import io.jccl.djl.internal.network.Libtorch;

/**
 * Loads DJL's PyTorch engine without any use of the network. Left alone, DJL calls a cloud's
 * metadata service as it loads, reports to its makers, and downloads the libraries that it lacks.
 */
public final class TorchEngine {
  private TorchEngine() {}

  /**
   * Returns the engine. All of JCCL's classes load it this way. Code that uses DJL by itself should
   * call this first, in each JVM.
   *
   * @throws IllegalStateException if libtorch's jars are missing, or if the environment variable
   *     {@code DJL_OFFLINE} or {@code OPT_OUT_TRACKING} is set to anything but {@code true}
   */
  public static Engine load() {
    return Libtorch.engine();
  }
}
