package io.jccl.internal.settings;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.testing.SettingEffects;
import java.net.URISyntaxException;
import org.junit.jupiter.api.Test;

class CoreSettingEffectsTest {
  @Test
  void everySettingOfThisModuleHasATestOfItsEffect() throws URISyntaxException {
    SettingEffects.COLLECTIVES.assertAllAreTestedBeside(getClass());
  }

  @Test
  void all44OfMcclsSettingsAct() {
    assertThat(SettingsTable.all())
        .filteredOn(setting -> setting.name().startsWith("MCCL_"))
        .hasSize(44)
        .allMatch(Setting::hasEffect);
  }
}
