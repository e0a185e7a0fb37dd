package io.jccl.testing;

import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.jccl.internal.gpu.driver.GpuBackend;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/** What a test of device memory runs on. */
public enum Gpus {
  /** The machine's real GPUs. Without any, the test is skipped. */
  CARD(""),
  /** Three GPUs of the CPU stand-in for CUDA; {@code cuda_runtime.h} says how they are linked. */
  STAND_IN(
      System.getProperty(
          "jccl.test.standIn", "../javacpp-presets/target/stand-in/libjcclstandin.so"));

  private final String library;

  Gpus(String library) {
    this.library = library.isEmpty() ? "" : Path.of(library).toAbsolutePath().toString();
  }

  /** Makes these the GPUs of this JVM, until {@link #release}. */
  public void take() {
    System.setProperty(GpuBackend.LIBRARY_PROPERTY, library);
    assumeFalse(this == CARD && count() == 0, GpuBackend.current().noGpu());
  }

  public static void release() {
    System.clearProperty(GpuBackend.LIBRARY_PROPERTY);
  }

  public int count() {
    return GpuBackend.current().gpus().size();
  }

  /** A rank's settings. The stand-in runs a block's threads one by one, so it gets few. */
  public Map<String, String> options(int gpu, String... namesAndValues) {
    assumeTrue(this == STAND_IN || gpu < count(), "there are too few GPUs");
    Map<String, String> options = new HashMap<>();
    for (int i = 0; i < namesAndValues.length; i += 2) {
      options.put(namesAndValues[i], namesAndValues[i + 1]);
    }
    options.put("JCCL_GPU", String.valueOf(gpu));
    if (this == STAND_IN) {
      options.putIfAbsent("MCCL_NTHREADS", "64");
    }
    return options;
  }
}
