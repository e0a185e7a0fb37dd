package io.jccl.internal.settings;

import static io.jccl.internal.tuner.Planning.settings;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

class HostIdentityTest {
  private static final String MAP = "JCCL_SUPERPOD_MAP=gpu7=spare, gpu*.east=east, *.west=west";

  @Test
  void withoutSettingsAProcessIsOnItsHostInTheOneSuperpod() {
    assertThat(HostIdentity.of(settings(), "node1", "3")).isEqualTo(new HostIdentity("node1", ""));
  }

  @Test
  void expandsTheHostAndTheExecutorOnce() {
    Settings settings = settings("JCCL_HOST_ID=%h-%e-%%e-%x", "HCCL_LOGIC_SUPERPOD_ID=pod%e");
    assertThat(HostIdentity.of(settings, "a%e$1", "3"))
        .isEqualTo(new HostIdentity("a%e$1-3-%e-%x", "pod3"));
  }

  @Test
  void theFirstEntryOfTheMapThatCoversTheHostDecides() {
    assertThat(HostIdentity.of(settings(MAP), "gpu7", "0").superpod()).isEqualTo("spare");
    assertThat(HostIdentity.of(settings(MAP), "gpu12.east", "0").superpod()).isEqualTo("east");
    assertThat(HostIdentity.of(settings(MAP, "JCCL_HOST_ID=%e.west"), "gpu7", "0"))
        .isEqualTo(new HostIdentity("0.west", "west"));
  }

  @Test
  void aSuperpodIdBeatsTheMap() {
    assertThat(HostIdentity.of(settings(MAP, "HCCL_LOGIC_SUPERPOD_ID=own"), "gpu7", "0").superpod())
        .isEqualTo("own");
  }

  @Test
  void aHostThatTheMapLeavesOutIsAnError() {
    assertThatThrownBy(() -> HostIdentity.of(settings(MAP), "gpu70", "0"))
        .isInstanceOf(BadSettingException.class)
        .hasMessageContainingAll("JCCL_SUPERPOD_MAP", "\"gpu70\"", "*=NAME");
  }
}
