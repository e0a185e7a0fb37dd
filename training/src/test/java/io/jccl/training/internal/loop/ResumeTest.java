package io.jccl.training.internal.loop;

import static io.jccl.training.internal.loop.ThreadFit.FEATURES;
import static io.jccl.training.internal.loop.ThreadFit.examples;
import static io.jccl.training.internal.loop.ThreadFit.withDropout;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.training.internal.checkpoint.CheckpointFormat;
import io.jccl.training.internal.loop.ThreadFit.Example;
import io.jccl.training.internal.model.ConfigurationValues;
import io.jccl.training.internal.model.LinearModel;
import io.jccl.training.internal.model.LinearModel.StateCopy;
import io.jccl.training.internal.report.EpochSummary;
import io.jccl.training.internal.report.FitProgress;
import io.jccl.training.internal.report.FitSummary;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** A fit loses no work to a failure, and never passes off an old model as a new one. */
class ResumeTest {
  private final InMemoryCheckpoints folder = new InMemoryCheckpoints(true);

  private ThreadFit saving() {
    return new ThreadFit()
        .with(
            fit -> {
              fit.checkpoints = folder;
              fit.checkpointInterval = 2;
            });
  }

  private static StateCopy undisturbed() {
    return new ThreadFit().train(withDropout());
  }

  /** Leaves the checkpoint of step 8, which is in the second epoch. */
  private static void failInStepNine(ThreadFit fit, LinearModel model) {
    model.listener = replica -> assertThat(replica.iterationCount()).isLessThan(9);
    assertThatThrownBy(() -> fit.run(model))
        .isInstanceOf(JcclException.class)
        .hasCauseInstanceOf(AssertionError.class)
        .hasMessageContaining("The last checkpoint is in the heap");
  }

  private static FitSummary assertResumes(ThreadFit fit, long fromStep, StateCopy expected) {
    LinearModel model = withDropout();
    FitSummary summary = fit.run(model);
    assertThat(summary.resumedFromStep()).isEqualTo(fromStep);
    assertThat(model.copyState()).isEqualTo(expected);
    return summary;
  }

  private static void assertRefused(ThreadFit fit, LinearModel model, String message) {
    byte[] before = fit.checkpoints.latest;
    assertThatIllegalArgumentException()
        .isThrownBy(() -> fit.run(model))
        .withMessageContainingAll("the heap", message)
        .satisfies(refusal -> assertThat(refusal.getSuppressed()).isEmpty());
    assertThat(fit.checkpoints.latest).isSameAs(before);
  }

  @Test
  void goesOnInMidEpochToTheSameBitsAndLogsEveryResume() {
    failInStepNine(saving(), withDropout());
    FitSummary summary = assertResumes(saving(), 8, undisturbed());
    assertThat(summary.warnings()).isEmpty();
    assertThat(summary.epochs()).extracting(EpochSummary::rows).containsExactly(64L, 64L, 64L);
    assertThat(summary.lossCurve()).hasSize(15);

    ThreadFit again = saving();
    assertResumes(again, 15, undisturbed());
    assertThat(again.log)
        .singleElement()
        .satisfies(
            line ->
                assertThat(line.getArgumentArray())
                    .containsExactly("the checkpoint in the heap", 15L, 3, 3));
  }

  @Test
  void goesOnToTheSameBitsWithAShardedOptimizerAndErrorFeedbackAndThenOnOneRank() {
    StateCopy expected = new ThreadFit().overlappedShardedAndCompressed().train(withDropout());
    failInStepNine(saving().overlappedShardedAndCompressed(), withDropout());
    assertResumes(saving().overlappedShardedAndCompressed(), 8, expected);
    assertThat(expected).isNotEqualTo(undisturbed());

    ThreadFit longer =
        saving()
            .overlappedShardedAndCompressed()
            .with(ResumeTest::onOneRank)
            .with(fit -> fit.epochs = 4);
    assertThat(longer.run(withDropout()).resumedFromStep()).isEqualTo(15);
  }

  private static void onOneRank(ThreadFit fit) {
    fit.rows = List.of(fit.rows.stream().flatMap(List::stream).toList());
  }

  @Test
  void aFinishedFitGoesOnForMoreEpochsButNotFewer() {
    saving().with(fit -> fit.epochs = 2).run(withDropout());
    assertRefused(
        saving().with(fit -> fit.epochs = 1),
        withDropout(),
        "is from epoch 2, and this fit ends with epoch 1");
    assertResumes(saving(), 10, undisturbed());
  }

  @Test
  void refusesAFinishedFitsCheckpointUnderOtherSettingsAndNamesThem() {
    saving().run(withDropout());
    Map<String, Consumer<ThreadFit>> changes =
        Map.of(
            "batchSize is 4 there and 8 here", fit -> fit.batchSize = 8,
            "seed is 7 there and 8 here",
                fit -> {
                  fit.seed = 8;
                  fit.epochs = 4;
                },
            "accumulate is 2 there and 1 here",
                fit -> {
                  fit.batchSize = 8;
                  fit.batchesPerStep = 1;
                },
            "shuffle is true there and false here", fit -> fit.shuffle = false,
            "ranks is 2 there and 1 here", ResumeTest::onOneRank,
            "inputShape is [] there and [7] here", fit -> fit.inputShape = List.of(7));
    changes.forEach(
        (difference, change) -> assertRefused(saving().with(change), withDropout(), difference));
  }

  @Test
  void refusesTheCheckpointOfAnotherModelOrOtherData() {
    failInStepNine(saving(), withDropout());
    LinearModel faster = withDropout();
    faster.rate = 0.5f;
    assertRefused(saving(), faster, "another network: its rate is 0.05, and this one's is 0.5");

    LinearModel sameNorm = withDropout();
    IntStream.range(0, FEATURES).forEach(i -> sameNorm.weights[i] *= -1);
    assertRefused(saving(), sameNorm, "began with other weights");
    assertRefused(
        saving().with(fit -> fit.rows = List.of(examples(1, 40), examples(100, 24))),
        withDropout(),
        "other data");
  }

  @Test
  void aFinishedFitIsReturnedOnAnotherNumberOfRanksIfTheClusterChoseThat() {
    var finished = saving().train(withDropout());
    ThreadFit again = saving().with(ResumeTest::onOneRank);
    assertRefused(again, withDropout(), "ranks is 2 there and 1 here");
    assertThat(again.with(fit -> fit.areRanksSet = false).train(withDropout())).isEqualTo(finished);
  }

  @Test
  void refusesALaterFormat() {
    failInStepNine(saving(), withDropout());
    ByteBuffer.wrap(folder.latest).putInt(8, 3);
    assertRefused(saving(), withDropout(), "has format version 3");
  }

  /** Earlier releases have written these names, so they must never change. */
  @Test
  void theManifestKeepsItsFieldNames() throws IOException {
    saving().run(withDropout());
    String json = CheckpointFormat.open(new ByteArrayInputStream(folder.latest), "").manifest();
    assertThat(
            ConfigurationValues.of(json, Set.of("network")).byPath().keySet().stream()
                .map(path -> path.replaceAll("^configuration.|\\[\\d+]", ""))
                .distinct())
        .containsExactlyInAnyOrder(
            """
        origin.fit origin.startNorm origin.startProjection origin.rows origin.dataHash origin.orderHash
        origin.settings.epochs origin.settings.ranks origin.settings.batchSize origin.settings.accumulate
        origin.settings.shuffle origin.settings.seed origin.settings.patience
        origin.settings.minImprovement origin.settings.compression origin.settings.syncBatchNorm
        history.epochs.number history.epochs.lastStep history.epochs.rows history.epochs.loss
        history.epochs.seconds history.steps history.skippedSteps history.stepsOfEpoch
        history.rowsOfEpoch history.lossSumOfEpoch history.secondsOfEpoch history.bestEpoch
        history.epochsSinceBest history.curve.step history.curve.loss history.stepsPerPoint
        history.stepsOfPoint history.lossSumOfPoint"""
                .split("\\s+"));
  }

  @Test
  void anUnfinishedFitGoesOnWithOtherSettingsAndSaysSo() {
    failInStepNine(saving().with(fit -> fit.checkpointInterval = 100), withDropout());
    FitSummary summary = saving().with(fit -> fit.batchSize = 2).run(withDropout());
    assertThat(summary.resumedFromStep()).isEqualTo(5);
    assertThat(summary.warnings())
        .singleElement()
        .asString()
        .contains("first 5 steps", "batchSize is 4 there and 2 here");
  }

  @Test
  void beginsTheEpochAgainOnOtherRanks() {
    failInStepNine(saving(), withDropout());
    FitSummary summary = saving().with(ResumeTest::onOneRank).run(withDropout());
    assertThat(summary.warnings()).singleElement().asString().startsWith("Epoch 2 begins again");
    assertThat(summary.epochs()).extracting(EpochSummary::lastStep).containsExactly(5L, 16L, 24L);
  }

  @Test
  void remembersTheBestEpoch() {
    ThreadFit stopping =
        saving()
            .with(
                fit -> {
                  fit.epochs = 9;
                  fit.validation = examples(0, 9);
                  fit.patience = 2;
                  fit.minImprovement = 100;
                });
    failInStepNine(stopping, withDropout());
    FitSummary summary =
        assertResumes(
            stopping, 8, new ThreadFit().with(fit -> fit.epochs = 1).train(withDropout()));
    assertThat(List.of(summary.bestEpoch(), summary.epochs().size())).containsExactly(1, 3);
  }

  private static LinearModel losingRankZeroInStepNine(int times) {
    var losses = new AtomicInteger();
    LinearModel model = withDropout();
    model.listener =
        replica -> {
          if (replica.iterationCount() == 9 && losses.getAndIncrement() < times) {
            throw new JcclException(Reason.LOST, 0, "rank 0 is gone", null);
          }
        };
    return model;
  }

  @Test
  void restartsFromATemporaryCheckpointAfterALossAndThenRemovesIt() {
    List<FitProgress> reports = new ArrayList<>();
    ThreadFit temporary =
        new ThreadFit()
            .with(
                fit -> {
                  fit.checkpointInterval = 2;
                  fit.onProgress = reports::add;
                });
    LinearModel model = losingRankZeroInStepNine(2);
    FitSummary summary = temporary.run(model);

    assertThat(model.copyState()).isEqualTo(undisturbed());
    assertThat(summary.restarts()).isEqualTo(2);
    assertThat(summary.resumedFromStep()).isEqualTo(8);
    assertThat(summary.warnings())
        .anyMatch(warning -> warning.startsWith("Restart 2 of at most 3"));
    assertThat(reports)
        .filteredOn(FitProgress::endsEpoch)
        .extracting(FitProgress::restarts)
        .containsExactly(0, 2, 2);
    assertThat(temporary.checkpoints.saved)
        .as("after 6 steps and 2 epochs, but not at the end")
        .isEqualTo(8);
    assertThat(temporary.checkpoints.latest).isNull();
  }

  @Test
  void givesUpAfterTheLastRestartAndKeepsTheCheckpoint() {
    LinearModel model = losingRankZeroInStepNine(2);
    assertThatThrownBy(() -> saving().with(fit -> fit.maxRestarts = 1).run(model))
        .isInstanceOfSatisfying(
            JcclException.class, e -> assertThat(e.reason()).isEqualTo(Reason.LOST))
        .hasMessageStartingWith("Gave up after 1 restarts")
        .hasMessageContaining("The last checkpoint is in");
    assertThat(model.copyState()).isEqualTo(withDropout().copyState());
  }

  /**
   * The weights, the optimizer's state, the residuals and the best epoch each take several pieces.
   */
  @Test
  void aStateOfManyPiecesResumesToTheSameBits() {
    int features = 300_001;
    Consumer<ThreadFit> wide =
        fit -> {
          List<Example> rows =
              IntStream.range(0, 5)
                  .mapToObj(
                      row ->
                          new Example(
                              new Random(row).doubles(features, -0.01, 0.01).toArray(), row, 1))
                  .toList();
          fit.rows = List.of(rows, rows.subList(0, 1));
          fit.validation = rows.subList(0, 1);
          fit.batchSize = 1;
          fit.batchesPerStep = 1;
          fit.epochs = 2;
          fit.patience = 5;
          fit.overlappedShardedAndCompressed();
        };
    failInStepNine(
        saving().with(wide).with(fit -> fit.checkpointInterval = 8),
        LinearModel.withMomentum(features));
    assertThat(folder.latest.length).isGreaterThan(8 << 20);

    StateCopy resumed = saving().with(wide).train(LinearModel.withMomentum(features));
    assertThat(resumed)
        .isEqualTo(new ThreadFit().with(wide).train(LinearModel.withMomentum(features)));
  }
}
