package io.jccl.training.internal.loop;

import static io.jccl.training.internal.loop.ThreadFit.FEATURES;
import static io.jccl.training.internal.loop.ThreadFit.examples;
import static io.jccl.training.internal.loop.ThreadFit.withDropout;
import static io.jccl.training.internal.loop.ThreadFit.withLabels;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.assertj.core.api.Assertions.within;

import io.jccl.JcclException;
import io.jccl.training.internal.loop.ThreadFit.Example;
import io.jccl.training.internal.model.LinearModel;
import io.jccl.training.internal.model.LinearModel.StateCopy;
import io.jccl.training.internal.report.EpochSummary;
import io.jccl.training.internal.report.FitProgress;
import io.jccl.training.internal.report.FitSummary;
import io.jccl.training.internal.report.FitSummary.RankSummary;
import io.jccl.training.internal.state.InMemoryScratchFile;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.function.Failable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The steps and epochs of a fit, on ranks that are threads. */
class TrainingLoopTest {
  private static LinearModel plain() {
    return LinearModel.withMomentum(FEATURES);
  }

  @SafeVarargs
  private static ThreadFit oneStepAnEpoch(List<Example>... rows) {
    return new ThreadFit()
        .with(
            fit -> {
              fit.rows = List.of(rows);
              fit.batchSize = 100;
            });
  }

  /**
   * With one step in an epoch the order of the rows is immaterial, but a lost or doubled one is
   * not.
   */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void eachRowCountsOnceHoweverTheRowsAreSpread(boolean scattered) {
    LinearModel model = plain();
    FitSummary summary =
        oneStepAnEpoch(examples(0, 1), List.of(), examples(1, 7), examples(8, 34))
            .with(fit -> fit.scattered = scattered)
            .run(model);
    assertThat(model.copyState().distanceTo(oneStepAnEpoch(examples(0, 42)).train(plain())))
        .isLessThan(1e-6);
    assertThat(summary.ranks())
        .extracting(RankSummary::rows)
        .isEqualTo(scattered ? List.of(11L, 11L, 10L, 10L) : List.of(1L, 0L, 7L, 34L));
  }

  @Test
  void aRowOfWeightTwoCountsAsTwoRows() {
    List<Example> weighted = new ArrayList<>(examples(0, 5));
    examples(5, 4).forEach(row -> weighted.add(new Example(row.features(), row.label(), 2)));
    StateCopy repeated = oneStepAnEpoch(examples(0, 9), examples(5, 4)).train(plain());
    assertThat(
            oneStepAnEpoch(weighted, List.of())
                .with(fit -> fit.weighted = true)
                .train(plain())
                .distanceTo(repeated))
        .isLessThan(1e-6);
  }

  @Test
  void twoFitsOfOneEpochEqualOneFitOfTwoWithShufflingAndDropout() {
    ThreadFit one = new ThreadFit().with(fit -> fit.epochs = 1);
    LinearModel model = withDropout();
    one.run(model);
    StateCopy twice = one.train(model);

    ThreadFit two = new ThreadFit().with(fit -> fit.epochs = 2);
    assertThat(two.train(withDropout())).isEqualTo(twice);
    assertThat(two.with(fit -> fit.seed = 8).train(withDropout())).isNotEqualTo(twice);
  }

  @Test
  void reportsEachEpochWithTheValidationFiguresOfAllRanks() {
    List<FitProgress> reports = new ArrayList<>();
    LinearModel model = plain();
    FitSummary summary =
        new ThreadFit()
            .with(
                fit -> {
                  fit.validation = examples(500, 13);
                  fit.onProgress = reports::add;
                })
            .run(model);

    double[] errors =
        examples(500, 13).stream()
            .mapToDouble(
                row ->
                    IntStream.range(0, FEATURES)
                            .mapToDouble(i -> model.weights[i] * row.features()[i])
                            .sum()
                        - row.label())
            .toArray();
    double meanSquare = Arrays.stream(errors).map(error -> error * error).sum() / 13;
    Map<String, Double> figures = summary.epochs().get(2).validation();
    assertThat(figures).containsOnlyKeys("loss", "rmse", "mae");
    assertThat(figures.get("loss")).isCloseTo(meanSquare / 2, within(1e-6));
    assertThat(figures.get("rmse")).isCloseTo(Math.sqrt(meanSquare), within(1e-6));
    assertThat(figures.get("mae"))
        .isCloseTo(Arrays.stream(errors).map(Math::abs).sum() / 13, within(1e-6));
    assertThat(reports)
        .filteredOn(FitProgress::endsEpoch)
        .extracting(FitProgress::loss, FitProgress::validation, FitProgress::identicalReplicas)
        .isEqualTo(
            summary.epochs().stream()
                .map(epoch -> tuple(epoch.loss(), epoch.validation(), 2))
                .toList());
    assertThat(summary.epochs())
        .extracting(EpochSummary::lastStep, EpochSummary::rows)
        .containsExactly(tuple(5L, 64L), tuple(10L, 64L), tuple(15L, 64L));
    assertThat(summary.lossCurve()).hasSize(15);
    assertThat(summary.warnings()).isEmpty();
  }

  @Test
  void stopsEarlyAndGivesBackTheBestEpoch() {
    LinearModel model = plain();
    FitSummary summary =
        new ThreadFit()
            .with(
                fit -> {
                  fit.epochs = 50;
                  fit.validation = withLabels(examples(0, 40), label -> -label);
                  fit.patience = 2;
                })
            .run(model);
    assertThat(summary.stoppedEarly()).isTrue();
    assertThat(List.of(summary.bestEpoch(), summary.epochs().size())).containsExactly(1, 3);
    assertThat(model.copyState())
        .isEqualTo(new ThreadFit().with(fit -> fit.epochs = 1).train(plain()));
  }

  @Test
  void findsAReplicaThatIsAlteredAndLeavesTheModelUnchanged() {
    LinearModel model = plain();
    model.listener =
        replica ->
            replica.weightValues.put(
                3,
                replica.iterationCount() == 10
                    ? Math.nextUp(replica.weightValues.get(3))
                    : replica.weightValues.get(3));
    assertThatThrownBy(() -> new ThreadFit().run(model))
        .isInstanceOf(JcclException.class)
        .hasMessageContaining("The replicas on ranks [1] differ from rank 0's");
    assertThat(model.copyState()).isEqualTo(plain().copyState());
  }

  private static ThreadFit inOrder(List<Example> extraOnRankTwo) {
    List<Example> last = Stream.concat(examples(16, 8).stream(), extraOnRankTwo.stream()).toList();
    return new ThreadFit()
        .with(
            fit -> {
              fit.rows = List.of(examples(0, 8), examples(8, 8), last);
              fit.shuffle = false;
            });
  }

  @Test
  void allRanksSkipAStepThatIsNotFiniteOnOneUpToTheLimit() {
    ThreadFit explosive = inOrder(withLabels(examples(0, 1), label -> Double.NaN));
    LinearModel model = plain();
    FitSummary summary = explosive.with(fit -> fit.maxSkippedSteps = 3).run(model);
    assertThat(model.copyState()).isEqualTo(inOrder(List.of()).train(plain()));
    assertThat(summary.skippedSteps()).isEqualTo(3);
    assertThat(summary.warnings())
        .hasSize(3)
        .first()
        .asString()
        .contains("of rank 2 is not finite in step 2 of epoch 1");

    explosive.log.clear();
    assertThatThrownBy(() -> explosive.with(fit -> fit.maxSkippedSteps = 0).run(plain()))
        .isInstanceOf(JcclException.class)
        .hasMessageContainingAll("of rank 2 is not finite", "skipNonFiniteSteps");
    assertThat(explosive.log).as("no restart").isEmpty();
  }

  @Test
  void neitherStartsFromNorReturnsWeightsThatAreNotFinite() {
    ThreadFit oneStep =
        oneStepAnEpoch(withLabels(examples(0, 4), label -> 1e6)).with(fit -> fit.epochs = 1);
    assertThatThrownBy(() -> oneStep.run(LinearModel.withSgd(FEATURES, Float.MAX_VALUE)))
        .hasMessageContaining("Weights are not finite after step 1");

    LinearModel broken = plain();
    broken.weights[3] = Float.NaN;
    assertThatIllegalArgumentException()
        .isThrownBy(() -> oneStep.run(broken))
        .withMessageContaining("not finite");
  }

  @Test
  void refusesDataInWhichNoRowCounts() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> oneStepAnEpoch(List.of(), List.of()).run(plain()))
        .withMessage("The DataFrame is empty");
    ThreadFit weightless =
        oneStepAnEpoch(List.of(new Example(new double[FEATURES], 1, 0)))
            .with(fit -> fit.weighted = true);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> weightless.run(plain()))
        .withMessageContaining("The weight holds only zeros");
  }

  @Test
  void spillsPastTheBudgetWithTheSameResultAndLeavesNoFile() {
    int open = InMemoryScratchFile.OPEN.get();
    ThreadFit large =
        new ThreadFit()
            .with(
                fit -> {
                  fit.rows = List.of(examples(0, 6000), examples(6000, 6000));
                  fit.batchSize = 500;
                });
    StateCopy held = large.train(withDropout());

    LinearModel model = withDropout();
    FitSummary summary = large.with(fit -> fit.memoryBudget = 100_000L).run(model);
    assertThat(model.copyState()).isEqualTo(held);
    assertThat(summary.ranks())
        .allSatisfy(rank -> assertThat(rank.spilledBytes()).isBetween(150_000L, 250_000L));
    assertThat(InMemoryScratchFile.OPEN).hasValue(open);
  }

  @Test
  void assignsOneRanksDelayToItsComputeAndToTheOthersWait() {
    LinearModel slow = plain();
    slow.listener =
        replica -> Failable.run(() -> Thread.sleep(replica.iterationCount() == 1 ? 100 : 0));
    FitSummary summary = new ThreadFit().run(slow);
    assertThat(summary.ranks().get(0).computeSeconds()).isGreaterThan(0.1);
    RankSummary other = summary.ranks().get(1);
    assertThat(other.communicationSeconds() + other.computeSeconds() + other.inputSeconds())
        .isBetween(0.1, summary.seconds());
    assertThat(
            List.of(
                other.inputSeconds(),
                other.computeSeconds(),
                other.communicationSeconds(),
                other.checkpointSeconds()))
        .allMatch(seconds -> seconds > 0);
  }

  @Test
  void warnsOfListenersAndOfTheNativeMemoryOfAllRanksInAProcess() {
    LinearModel model = plain();
    model.listener = replica -> {};
    FitSummary summary = new ThreadFit().with(fit -> fit.offHeapLimit = 0).run(model);
    assertThat(summary.warnings()).hasSize(2).startsWith("needs " + 2 * 4 * FEATURES * Float.BYTES);
    assertThat(summary.warnings().get(1)).contains("TestListener", summary.ranks().get(0).host());
  }

  @Test
  void aProgressListenerThatThrowsEndsTheFitWithItsOwnException() {
    var stop = new IllegalStateException("enough");
    ThreadFit endless =
        new ThreadFit()
            .with(
                fit -> {
                  fit.epochs = Integer.MAX_VALUE;
                  fit.onProgress =
                      progress -> {
                        throw stop;
                      };
                });
    assertThatThrownBy(() -> endless.run(plain())).isSameAs(stop);
  }
}
