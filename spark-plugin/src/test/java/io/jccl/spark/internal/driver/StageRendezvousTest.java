package io.jccl.spark.internal.driver;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.spark.internal.wire.SparkSettings;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class StageRendezvousTest {
  private static final StageAttempt STAGE = new StageAttempt(3, 0);
  private static final byte[] ID = {1, 2};
  private static final byte[] NONE = {};

  private final StageRendezvous rendezvous = new StageRendezvous();

  private List<Integer> absent(int rank, int size, int barrier) {
    return rendezvous.arrive(STAGE, rank, size, barrier, NONE).absent().stream().boxed().toList();
  }

  @Test
  void givesTheIdOnceAllHaveArrivedAndDropsItOnceEveryRankHasIt() {
    assertThat(rendezvous.arrive(STAGE, 0, 3, 1, ID).uniqueId()).isEmpty();
    assertThat(rendezvous.arrive(STAGE, 1, 3, 1, NONE).uniqueId()).isEmpty();
    assertThat(rendezvous.arrive(STAGE, 2, 3, 1, NONE).uniqueId()).isEqualTo(ID);
    assertThat(rendezvous.arrive(STAGE, 0, 3, 1, ID).uniqueId()).isEqualTo(ID);
    assertThat(rendezvous.arrive(STAGE, 1, 3, 1, NONE).uniqueId()).isEqualTo(ID);
    assertThat(rendezvous.arrive(STAGE, 1, 3, 1, NONE).uniqueId()).isEmpty();
  }

  @Test
  void keepsStagesAttemptsAndBarriersApart() {
    rendezvous.arrive(STAGE, 0, 2, 1, ID);
    for (var other : List.of(new StageAttempt(4, 0), new StageAttempt(3, 1))) {
      assertThat(rendezvous.arrive(other, 1, 2, 1, NONE).absent().stream()).containsExactly(0);
    }
    rendezvous.arrive(STAGE, 0, 2, 2, new byte[] {3});
    assertThat(rendezvous.arrive(STAGE, 1, 2, 1, NONE).uniqueId()).isEqualTo(ID);
    assertThat(rendezvous.arrive(STAGE, 1, 2, 2, NONE).uniqueId()).containsExactly(3);
  }

  @Test
  void aRankIsAbsentFromABarrierUntilItHasReachedItOrALaterOne() {
    assertThat(absent(1, 3, 1)).containsExactly(0, 2);
    assertThat(absent(1, 3, 1)).containsExactly(0, 2);
    absent(0, 3, 1);
    assertThat(absent(2, 3, 2)).containsExactly(0, 1);
    assertThat(absent(1, 3, 1)).isEmpty();
  }

  @Test
  void aStageThatIsHeldBackNeverGathersThoughItsTasksOutliveIt() {
    absent(0, 2, 1);
    assertThat(rendezvous.holdBack(STAGE)).isTrue();
    assertThat(absent(1, 2, 1)).containsExactly(1);
    rendezvous.forget(STAGE);
    absent(0, 2, 1);
    assertThat(absent(1, 2, 1)).isNotEmpty();
  }

  @Test
  void aStageThatHasGatheredCannotBeHeldBack() {
    absent(0, 2, 1);
    absent(1, 2, 1);
    assertThat(rendezvous.holdBack(STAGE)).isFalse();
    assertThat(absent(0, 2, 1)).isEmpty();
  }

  @Test
  void givesAllTasksOfAStageTheSettingsThatTheFirstGot() {
    var first = new SparkSettings(Map.of("spark.mccl.shm.disable", "1"), Map.of());
    rendezvous.settings(STAGE, () -> first);
    assertThat(rendezvous.settings(STAGE, () -> new SparkSettings(Map.of(), Map.of())))
        .isEqualTo(first);
  }
}
