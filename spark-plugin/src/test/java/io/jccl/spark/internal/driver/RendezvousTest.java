package io.jccl.spark.internal.driver;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.spark.internal.wire.SparkSettings;
import java.util.Map;
import org.junit.jupiter.api.Test;

class RendezvousTest {
  private static final StageAttempt STAGE = new StageAttempt(3, 0);

  private final Rendezvous rendezvous = new Rendezvous();

  @Test
  void dropsAnIdOnceEveryRankHasIt() {
    assertThat(rendezvous.fetch(STAGE, 0)).isNull();
    rendezvous.publish(STAGE, 0, "id", 2);
    assertThat(rendezvous.fetch(STAGE, 0)).isEqualTo("id");
    assertThat(rendezvous.fetch(STAGE, 0)).isEqualTo("id");
    assertThat(rendezvous.fetch(STAGE, 0)).isNull();
  }

  @Test
  void keepsStagesAttemptsAndOrdinalsApart() {
    rendezvous.publish(STAGE, 0, "id", 1);
    assertThat(rendezvous.fetch(new StageAttempt(4, 0), 0)).isNull();
    assertThat(rendezvous.fetch(new StageAttempt(3, 1), 0)).isNull();
    assertThat(rendezvous.fetch(STAGE, 1)).isNull();
    assertThat(rendezvous.size()).isEqualTo(1);
  }

  @Test
  void givesAllTasksOfAStageTheSettingsThatTheFirstGot() {
    var first = new SparkSettings(Map.of("spark.mccl.shm.disable", "1"));
    rendezvous.settings(STAGE, () -> first);
    assertThat(rendezvous.settings(STAGE, () -> new SparkSettings(Map.of()))).isEqualTo(first);
  }
}
