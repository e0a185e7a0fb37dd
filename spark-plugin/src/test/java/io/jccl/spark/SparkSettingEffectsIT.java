package io.jccl.spark;

import io.jccl.testing.SettingEffects;
import java.net.URISyntaxException;
import org.junit.jupiter.api.Test;

class SparkSettingEffectsIT {
  @Test
  void everySettingOfThisModuleHasATestOfItsEffect() throws URISyntaxException {
    SettingEffects.SPARK_PLUGIN.assertAllAreTestedBeside(getClass());
  }
}
