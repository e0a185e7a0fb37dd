package io.jccl.spark.internal.wire;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkConf;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SparkSettingsIT {
  @ParameterizedTest
  @CsvSource({
    "spark.network.crypto.enabled, true",
    "spark.authenticate.enableSaslEncryption, true",
    "spark.ssl.rpc.enabled, true",
    "spark.authenticate, false",
    "spark.ssl.enabled, false",
    "spark.io.encryption.enabled, true"
  })
  void tlsFollowsSparksEncryptionUnlessItIsSet(String key, boolean encrypts) {
    assertThat(tlsWith(new SparkConf(false).set(key, "true"))).isEqualTo(encrypts);
    assertThat(tlsWith(new SparkConf(false).set(key, "false"))).isFalse();
    assertThat(tlsWith(new SparkConf(false).set(key, "true").set("spark.jccl.tls", "0"))).isFalse();
  }

  @ParameterizedTest
  @ValueSource(strings = {"", " ", "''"})
  void aBlankAtAnyLevelKeepsWhatFollowsFromSpark(String blank) {
    var conf = new SparkConf(false).set("spark.network.crypto.enabled", "true");
    SparkSettings settings = SparkSettings.of(conf).withGpuUnlessSet("3");

    assertThat(tlsWith(conf.set("spark.jccl.tls", blank))).isTrue();
    for (Settings each :
        List.of(
            settings
                .overriddenBy(Map.of("spark.jccl.tls", blank, "spark.jccl.gpu", blank))
                .onDriver(Map.of()),
            settings.onDriver(Map.of("JCCL_TLS", blank, "JCCL_GPU", blank)))) {
      assertThat(each.get(SettingsTable.TLS)).isTrue();
      assertThat(each.get(SettingsTable.GPU)).contains(3);
    }
  }

  private static boolean tlsWith(SparkConf conf) {
    return SparkSettings.of(conf).onDriver(Map.of()).get(SettingsTable.TLS);
  }
}
