package io.jccl.dl4j.internal.network;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.ops.executioner.OpExecutioner.ExecutionerType;

class HostArraysTest {
  @Test
  void refusesABackendThatIsNotTheCpus() {
    assertThatThrownBy(() -> HostArrays.requireCpu(ExecutionerType.CUDA))
        .isInstanceOf(UnsupportedOperationException.class)
        .hasMessageContainingAll("CUDA", "nd4j-native");
  }
}
