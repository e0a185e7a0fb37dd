package io.jccl.training.internal.loop;

import static io.jccl.training.internal.loop.ThreadFit.examples;
import static io.jccl.training.internal.loop.ThreadFit.withDropout;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.assertj.core.api.Assertions.within;

import io.jccl.JcclException;
import io.jccl.internal.launch.NoRoomException;
import io.jccl.training.TrainingReport.RankChange;
import io.jccl.training.internal.model.LinearModel;
import io.jccl.training.internal.model.LinearModel.StateCopy;
import io.jccl.training.internal.report.EpochSummary;
import io.jccl.training.internal.report.FitSummary;
import io.jccl.training.internal.rows.RankInput;
import io.jccl.training.internal.step.GradientExchange;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** A fit ends with the same weights whoever is alive, and loses little work when ranks change. */
class ElasticFitTest {
  private static final double ROUNDING = 1e-5;

  private static ChangingHosts<RankInput> hosts() {
    return new ChangingHosts<>();
  }

  /**
   * The fit has four shares of unequal sizes, three epochs of five steps, and a sharded updater.
   */
  private static ThreadFit fourShares() {
    var fit = new ThreadFit();
    fit.rows = List.of(examples(0, 40), examples(100, 9), List.of(), examples(200, 33));
    fit.exchange = new GradientExchange(null, true, null, true, false, 1, List.of());
    return fit;
  }

  private static FitSummary assertEndsUndisturbed(
      Consumer<ThreadFit> settings, ChangingHosts<RankInput> hosts) {
    LinearModel calm = withDropout();
    FitSummary expected = fourShares().with(settings).run(calm);
    LinearModel model = withDropout();

    FitSummary found = fourShares().with(settings).with(fit -> fit.hosts = hosts).run(model);

    assertThat(model.copyState().distanceTo(calm.copyState())).isLessThan(ROUNDING);
    assertThat(model.iterationCount()).isEqualTo(calm.iterationCount());
    assertThat(found.bestEpoch()).isEqualTo(expected.bestEpoch());
    assertThat(found.description().settings()).isEqualTo(expected.description().settings());
    assertThat(found.epochs()).hasSameSizeAs(expected.epochs());
    for (int i = 0; i < found.epochs().size(); i++) {
      EpochSummary epoch = expected.epochs().get(i);
      assertThat(found.epochs().get(i).rows()).isEqualTo(epoch.rows());
      assertThat(found.epochs().get(i).loss()).isCloseTo(epoch.loss(), within(ROUNDING));
    }
    return found;
  }

  @Test
  void goesFromFourRanksToTwoToThreeToFourAndLosesRankZeroOnTheWay() {
    FitSummary summary =
        assertEndsUndisturbed(
            fit -> {},
            hosts()
                .loseAfterSnapshot(3, "abcd")
                .handOverAfter(2, "bd")
                .handOverAfter(4, "bde")
                .finish("bdef"));

    assertThat(summary.rankChanges())
        .extracting(RankChange::step, RankChange::ranksBefore, RankChange::ranksAfter)
        .containsExactly(tuple(3L, 4, 2), tuple(5L, 2, 3), tuple(9L, 3, 4));
    assertThat(summary.rankChanges().get(0).cause()).isEqualTo("a host was lost");
    assertThat(summary.rankChanges().get(1).cause()).isEqualTo("hosts change");
    assertThat(summary.restarts()).isEqualTo(1);
  }

  static IntStream seeds() {
    return IntStream.range(0, 24);
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void anyRowsSettingsAndChangesGiveTheUndisturbedResult(int seed) {
    var random = new Random(seed * 7919L);
    int shares = random.nextInt(2, 7);
    ChangingHosts<RankInput> hosts = hosts();
    Consumer<ThreadFit> settings =
        fit -> {
          var same = new Random(seed * 104729L);
          fit.rows =
              IntStream.range(0, shares)
                  .mapToObj(i -> examples(100 * i, i == 1 ? 50 : same.nextInt(40)))
                  .toList();
          fit.scattered = same.nextBoolean();
          fit.shuffle = same.nextBoolean();
          fit.batchSize = same.nextInt(1, 4);
          fit.batchesPerStep = same.nextInt(1, 3);
          fit.checkpointInterval = same.nextInt(3);
          fit.epochs = 7;
          fit.memoryBudget = same.nextBoolean() ? 0L : null;
          fit.validation = same.nextBoolean() ? examples(900, 11) : null;
          fit.exchange =
              new GradientExchange(
                  same.nextBoolean(), same.nextBoolean(), null, true, false, 1, List.of());
        };
    for (int change = 0; change < 3; change++) {
      String names = "abcdefgh".substring(change, change + random.nextInt(1, shares + 1));
      if (random.nextBoolean()) {
        hosts.handOverAfter(random.nextInt(1, 4), names);
      } else {
        hosts.loseAfter(random.nextInt(1, 4), names);
      }
    }

    assertEndsUndisturbed(
        settings, hosts.finish("abcdef".substring(0, random.nextInt(1, shares + 1))));
  }

  /** No checkpoint is due in so short a fit, so the state can only come from the other hosts. */
  @ParameterizedTest
  @CsvSource({"aabb, bb", "abbb, a", "abbb, bbb", "abcd, abc"})
  void aShardedUpdatersStateSurvivesTheLossOfAnyOneHost(String before, String after) {
    FitSummary summary =
        assertEndsUndisturbed(fit -> {}, hosts().loseAfterSnapshot(7, before).finish(after));

    assertThat(summary.resumedFromStep()).isEqualTo(7);
  }

  @Test
  void takesTheCheckpointIfBothCopiesOfAPartAreLost() {
    FitSummary summary =
        assertEndsUndisturbed(
            fit -> fit.checkpointInterval = 6, hosts().loseAfterSnapshot(8, "abcd").finish("cd"));

    assertThat(summary.resumedFromStep()).isEqualTo(6);
  }

  @Test
  void takesACheckpointThatIsLaterThanTheSnapshot() {
    FitSummary summary =
        assertEndsUndisturbed(
            fit -> fit.checkpointInterval = 4,
            hosts().handOverAfter(2, "abc").loseAfter(2, "abcd").finish("abc"));

    assertThat(summary.resumedFromStep()).isEqualTo(4);
  }

  @Test
  void aHandoverLosesNoStepEvenIfAllHostsLeave() {
    FitSummary summary =
        assertEndsUndisturbed(fit -> {}, hosts().handOverAfter(7, "abcd").finish("wxyz"));

    assertThat(summary.resumedFromStep()).isEqualTo(7);
    assertThat(summary.restarts()).isZero();
    assertThat(summary.rankChanges()).hasSize(1);
  }

  /** The validation labels are the opposite of the training labels, so the first epoch is best. */
  private static void stopEarly(ThreadFit fit) {
    fit.validation = ThreadFit.withLabels(examples(0, 10), label -> -label);
    fit.patience = 2;
  }

  @Test
  void theBestEpochSurvivesInASnapshotOfItsOwn() {
    FitSummary summary =
        assertEndsUndisturbed(
            ElasticFitTest::stopEarly, hosts().loseAfterSnapshot(8, "abcd").finish("bcd"));

    assertThat(summary.bestEpoch()).isEqualTo(1);
    assertThat(summary.resumedFromStep()).isEqualTo(8);
  }

  @Test
  void theBestEpochComesFromTheCheckpointOnceItsSnapshotIsGone() {
    FitSummary summary =
        assertEndsUndisturbed(
            ElasticFitTest::stopEarly,
            hosts().handOverAfter(6, "ab").loseAfterSnapshot(3, "wxy").finish("xy"));

    assertThat(summary.resumedFromStep()).isEqualTo(9);
  }

  @Test
  void asManyRanksAsBeforeEndWithTheSameBitsEvenUnderCompression() {
    StateCopy calm = fourShares().overlappedShardedAndCompressed().train(withDropout());
    ThreadFit fit = fourShares().overlappedShardedAndCompressed();
    fit.hosts = hosts().loseAfterSnapshot(7, "abcd").finish("ebcd");
    LinearModel model = withDropout();

    assertThat(fit.run(model).resumedFromStep()).isEqualTo(7);
    assertThat(model.copyState()).isEqualTo(calm);
  }

  @Test
  void survivesMoreLossesThanMaxRestartsWhileItGetsFurther() {
    ChangingHosts<RankInput> hosts = hosts();
    IntStream.range(0, 5).forEach(loss -> hosts.loseAfter(2, "abc"));

    FitSummary summary =
        assertEndsUndisturbed(
            fit -> {
              fit.checkpointInterval = 1;
              fit.maxRestarts = 1;
            },
            hosts.finish("ab"));

    assertThat(summary.restarts()).isEqualTo(5);
  }

  @Test
  void givesUpAfterMaxRestartsThatGetNoFurther() {
    ThreadFit fit = fourShares();
    fit.maxRestarts = 2;
    fit.hosts = hosts().loseAfter(2, "ab").loseAfter(2, "ab").loseAfter(2, "ab");

    assertThatThrownBy(() -> fit.run(withDropout()))
        .isInstanceOf(JcclException.class)
        .hasMessageStartingWith("Gave up after 2 restarts");
  }

  @Test
  void withTooFewRanksItSavesTheSurvivorsStateAndNamesThePlace() {
    var folder = new InMemoryCheckpoints(true);
    Consumer<ThreadFit> settings =
        fit -> {
          stopEarly(fit);
          fit.checkpoints = folder;
        };
    ThreadFit failing = fourShares().with(settings);
    failing.hosts = hosts().loseAfterSnapshot(8, "abcd").haveTooFew("bd");

    assertThatThrownBy(() -> failing.run(withDropout()))
        .isInstanceOf(NoRoomException.class)
        .hasMessageContainingAll("Too few hosts", "The last checkpoint is in the heap")
        .hasNoSuppressedExceptions();

    LinearModel model = withDropout();
    assertThat(fourShares().with(settings).run(model).resumedFromStep()).isEqualTo(8);
    assertThat(model.copyState())
        .isEqualTo(fourShares().with(ElasticFitTest::stopEarly).train(withDropout()));
  }
}
