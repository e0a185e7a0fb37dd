package io.jccl.presets;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class PosixTest {
  @Test
  void aFailedSystemCallCarriesItsReason() {
    long result = Posix.openExisting("/dev/shm/jccl-never-made");
    assertThat(Posix.errorText((int) -result)).isEqualTo("No such file or directory");
  }
}
