package io.jccl.spark.internal.executor;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.gpu.driver.GpuBackend;
import org.junit.jupiter.api.Test;

class TaskGpuIT {
  @Test
  void anAddressIsANumberOrAUuid() {
    System.setProperty(
        GpuBackend.LIBRARY_PROPERTY, "../javacpp-presets/target/stand-in/libjcclstandin.so");
    try {
      assertThat(TaskGpu.numberOf("7")).hasValue("7");
      assertThat(TaskGpu.numberOf("GPU-02000000-0000-0000-0000-000000000000")).hasValue("1");
      assertThat(TaskGpu.numberOf("card-one")).isEmpty();
    } finally {
      System.clearProperty(GpuBackend.LIBRARY_PROPERTY);
    }
  }
}
