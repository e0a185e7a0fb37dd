package io.jccl.internal.gpu.driver;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.testing.Gpus;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class GpuBackendTest {
  @AfterEach
  void restoreTheBackend() {
    Gpus.release();
  }

  @Test
  void aLibraryThatDoesNotLoadGivesTheLoadersReason(@TempDir Path folder) {
    String library = folder.resolve("libmissing.so").toString();
    System.setProperty(GpuBackend.LIBRARY_PROPERTY, library);
    assertThat(GpuBackend.current().gpus()).isEmpty();
    assertThat(GpuBackend.current().noGpu()).contains(library, "No such file");
  }
}
