package io.jccl.transports;

import io.jccl.testing.SettingEffects;
import java.net.URISyntaxException;
import org.junit.jupiter.api.Test;

class TransportSettingEffectsTest {
  @Test
  void everySettingOfThisModuleHasATestOfItsEffect() throws URISyntaxException {
    SettingEffects.TRANSPORTS.assertAllAreTestedBeside(getClass());
  }
}
