package io.jccl.dl4j;

import static io.jccl.dl4j.Samples.adam;
import static io.jccl.dl4j.Samples.attach;
import static io.jccl.dl4j.Samples.network;
import static io.jccl.dl4j.Samples.onRanks;
import static io.jccl.dl4j.Samples.trainedAlone;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.assertj.core.api.Assertions.within;

import io.jccl.dl4j.Samples.Spread;
import io.jccl.dl4j.Samples.State;
import io.jccl.dl4j.internal.network.LayerStack;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.Network.Kind;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.LongFunction;
import java.util.stream.IntStream;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.api.OptimizationAlgorithm;
import org.deeplearning4j.nn.conf.BackpropType;
import org.deeplearning4j.nn.conf.GradientNormalization;
import org.deeplearning4j.nn.conf.constraint.MaxNormConstraint;
import org.deeplearning4j.nn.conf.layers.AutoEncoder;
import org.deeplearning4j.nn.conf.layers.BatchNormalization;
import org.deeplearning4j.nn.conf.layers.CenterLossOutputLayer;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.LSTM;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.RnnOutputLayer;
import org.deeplearning4j.nn.conf.layers.misc.FrozenLayer;
import org.deeplearning4j.nn.conf.ocnn.OCNNOutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.optimize.api.BaseTrainingListener;
import org.deeplearning4j.optimize.listeners.PerformanceListener;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.learning.config.Sgd;
import org.nd4j.linalg.schedule.ExponentialSchedule;
import org.nd4j.linalg.schedule.ScheduleType;

/** Ranks are threads here. Networks are mostly float64, which shows errors that float32 hides. */
class GradientSyncIT {
  private static final double ROUNDING = 1e-10;
  private static final Spread SKEWED = new Spread(new int[] {0, 3, 33, 90}, new int[] {4, 1, 7, 8});

  @BeforeAll
  static void loadNd4j() {
    Nd4j.zeros(1);
  }

  /** Each rank builds its network from another seed; rank 0's is the one that counts. */
  private static State trainedTogether(LongFunction<Network> build, Spread spread, int epochs) {
    List<State> replicas =
        onRanks(
            spread.ranks(),
            communicator -> {
              Network network = build.apply(communicator.rank());
              try (GradientSync sync = attach(network, communicator)) {
                for (int epoch = 0; epoch < epochs; epoch++) {
                  Samples.fitEpoch(network, spread.batchesOf(communicator.rank()));
                }
                sync.verifyReplicas();
              }
              return State.of(network);
            });
    assertThat(replicas).containsOnly(replicas.get(0));
    return replicas.get(0);
  }

  private static void assertTrainsLikeOneProcess(LongFunction<Network> build) {
    State together = trainedTogether(build, SKEWED, 2);
    State alone = trainedAlone(build.apply(0), SKEWED, 2);
    assertThat(together.distanceTo(alone)).isLessThan(ROUNDING);
    assertThat(together.distanceTo(State.of(build.apply(0)))).isGreaterThan(1e-3);
    assertThat(together.iterations()).isEqualTo(alone.iterations());
    assertThat(together.epochs()).isEqualTo(alone.epochs());
  }

  private static Network plain(Kind kind, long seed) {
    return network(kind, adam(seed).dataType(DataType.DOUBLE));
  }

  @ParameterizedTest
  @EnumSource
  void weighsRanksByTheirRows(Kind kind) {
    assertTrainsLikeOneProcess(
        seed -> network(kind, adam(seed).dataType(DataType.DOUBLE).updater(new Sgd(0.1))));
  }

  @ParameterizedTest
  @EnumSource
  void clipsSchedulesAndConstrainsAsOneProcessDoes(Kind kind) {
    for (var clipping :
        List.of(GradientNormalization.ClipL2PerLayer, GradientNormalization.ClipL2PerParamType)) {
      assertTrainsLikeOneProcess(
          seed ->
              network(
                  kind,
                  adam(seed)
                      .dataType(DataType.DOUBLE)
                      .updater(new Adam(new ExponentialSchedule(ScheduleType.ITERATION, 0.02, 0.9)))
                      .gradientNormalization(clipping)
                      .gradientNormalizationThreshold(0.1)
                      .constrainWeights(new MaxNormConstraint(0.5, 1))));
    }
  }

  @ParameterizedTest
  @EnumSource
  void leavesFrozenLayersAlone(Kind kind) {
    assertTrainsLikeOneProcess(
        seed ->
            network(
                kind,
                adam(seed).dataType(DataType.DOUBLE),
                new FrozenLayer(new DenseLayer.Builder().nIn(Samples.FEATURES).nOut(5).build())));
  }

  @ParameterizedTest
  @EnumSource
  void takesOverRankZerosUpdaterStateAndCounts(Kind kind) {
    assertTrainsLikeOneProcess(
        seed -> {
          Network network = plain(kind, seed);
          trainedAlone(network, Spread.ofSteps(3 + (int) seed, 5), 1);
          return network;
        });
  }

  @ParameterizedTest
  @EnumSource
  void averagesBatchNormsRunningStatisticsByRows(Kind kind) {
    LongFunction<Network> build =
        seed ->
            network(
                kind,
                adam(seed).dataType(DataType.DOUBLE),
                new BatchNormalization.Builder().decay(0.9).useLogStd(false).build());
    Spread spread = Spread.ofSteps(1, 0, 4, 12);
    INDArray small = spread.batchesOf(1).next().getFeatures();
    INDArray large = spread.batchesOf(2).next().getFeatures();
    INDArray mean = Nd4j.vstack(small, large).mean(0).mul(0.1);
    INDArray variance = small.var(false, 0).mul(0.25).add(large.var(false, 0).mul(0.75));

    // The layer's parameters are gamma, beta, mean and variance.
    List<Double> weights = trainedTogether(build, spread, 1).weights();
    for (int i = 0; i < Samples.FEATURES; i++) {
      assertThat(weights.get(2 * Samples.FEATURES + i))
          .isCloseTo(mean.getDouble(i), within(ROUNDING));
      assertThat(weights.get(3 * Samples.FEATURES + i))
          .isCloseTo(0.9 + 0.1 * variance.getDouble(i), within(ROUNDING));
    }
  }

  @ParameterizedTest
  @EnumSource
  void keepsReplicasIdenticalWithBatchNormAndDropout(Kind kind) {
    State state =
        trainedTogether(
            seed -> network(kind, adam(seed).dropOut(0.8), new BatchNormalization()), SKEWED, 2);
    assertThat(state.weights()).allMatch(Double::isFinite);
  }

  @Test
  void reducesHalfPrecisionGradients() {
    LongFunction<Network> build =
        seed -> network(Kind.LAYER_STACK, adam(seed).dataType(DataType.HALF).updater(new Sgd(0.1)));
    Spread spread = Spread.ofSteps(3, 5, 11);
    State alone = trainedAlone(build.apply(0), spread, 1);
    assertThat(trainedTogether(build, spread, 1).distanceTo(alone))
        .isLessThan(alone.distanceTo(State.of(build.apply(0))) / 5);
  }

  /** Two segments of truncated backpropagation, on rows from {@code first} up to {@code end}. */
  private static State fitSequences(Network network, int first, int end) {
    DataSet steps = Samples.batch(IntStream.range(4 * first, 4 * end).toArray());
    ((MultiLayerNetwork) network.model())
        .fit(
            steps.getFeatures().reshape(end - first, 4, -1).permute(0, 2, 1).dup(),
            steps.getLabels().reshape(end - first, 4, -1).permute(0, 2, 1).dup());
    return State.of(network);
  }

  @Test
  void syncsEverySegmentOfARecurrentNetwork() {
    LongFunction<Network> build =
        seed ->
            new LayerStack(
                new MultiLayerNetwork(
                    adam(seed)
                        .dataType(DataType.DOUBLE)
                        .list(
                            new LSTM.Builder().nIn(Samples.FEATURES).nOut(4).build(),
                            new RnnOutputLayer.Builder().nIn(4).nOut(Samples.CLASSES).build())
                        .backpropType(BackpropType.TruncatedBPTT)
                        .tBPTTLength(2)
                        .build()));
    int[] bounds = {0, 2, 7};
    List<State> replicas =
        onRanks(
            2,
            communicator -> {
              int rank = communicator.rank();
              Network network = build.apply(rank);
              try (GradientSync sync = attach(network, communicator)) {
                return fitSequences(network, bounds[rank], bounds[rank + 1]);
              }
            });
    assertThat(replicas.get(1)).isEqualTo(replicas.get(0));
    assertThat(replicas.get(0).iterations()).isEqualTo(2);
    assertThat(replicas.get(0).distanceTo(fitSequences(build.apply(0), 0, 7))).isLessThan(ROUNDING);
  }

  @Test
  void refusesPretraining() {
    Network network = network(Kind.LAYER_STACK, adam(0), new AutoEncoder.Builder().nOut(3).build());
    INDArray features = SKEWED.batchesOf(2).next().getFeatures();
    List<Throwable> errors =
        onRanks(
            1,
            communicator -> {
              attach(network, communicator);
              return catchThrowable(
                  () -> ((MultiLayerNetwork) network.model()).pretrainLayer(0, features));
            });
    assertThat(errors.get(0)).hasMessageContaining("pretrain before attaching");
  }

  private static final class EventRecorder extends BaseTrainingListener {
    final List<String> events = new ArrayList<>();

    @Override
    public void iterationDone(Model model, int iteration, int epoch) {
      events.add("step %d of epoch %d: %.8f".formatted(iteration, epoch, model.score()));
    }

    @Override
    public void onEpochEnd(Model model) {
      events.add("end");
    }
  }

  @ParameterizedTest
  @EnumSource
  void listenersOnEveryRankSeeWhatOneProcessWouldShowThem(Kind kind) {
    List<EventRecorder> recorders = new ArrayList<>();
    IntStream.rangeClosed(0, SKEWED.ranks()).forEach(unused -> recorders.add(new EventRecorder()));
    LongFunction<Network> build =
        index -> {
          Network network = plain(kind, 0);
          network.model().setListeners(recorders.get((int) index), new PerformanceListener(1));
          return network;
        };
    trainedTogether(build, SKEWED, 2);
    trainedAlone(build.apply(SKEWED.ranks()), SKEWED, 2);
    assertThat(recorders.get(SKEWED.ranks()).events).hasSize(26);
    assertThat(recorders.stream().map(recorder -> recorder.events).distinct()).hasSize(1);
  }

  @Test
  void survivesANewLearningRateInALoopOverSingleBatches() {
    Spread spread = new Spread(new int[] {10, 9}, new int[] {2, 3});
    List<State> replicas =
        onRanks(
            2,
            communicator -> {
              Network network = plain(Kind.LAYER_STACK, 0);
              var model = (MultiLayerNetwork) network.model();
              try (GradientSync sync = GradientSync.attach(model, communicator)) {
                for (double rate : new double[] {0.02, 0.005}) {
                  model.setLearningRate(rate);
                  spread.batchesOf(communicator.rank()).forEachRemaining(model::fit);
                  sync.catchUp();
                }
              }
              return State.of(network);
            });
    Network alone = plain(Kind.LAYER_STACK, 0);
    for (double rate : new double[] {0.02, 0.005}) {
      ((MultiLayerNetwork) alone.model()).setLearningRate(rate);
      Samples.fitEpoch(alone, spread.joinedBatches());
    }
    assertThat(replicas.get(1)).isEqualTo(replicas.get(0));
    assertThat(replicas.get(0).distanceTo(State.of(alone))).isLessThan(ROUNDING);
  }

  @ParameterizedTest
  @EnumSource
  void aNetworkTrainsAloneAgainAfterClose(Kind kind) {
    Network network = plain(kind, 0);
    onRanks(
        1,
        communicator -> {
          try (GradientSync sync = attach(network, communicator)) {
            assertThatThrownBy(() -> attach(network, communicator)).hasMessageContaining("already");
            return trainedAlone(network, SKEWED, 1);
          }
        });
    assertThat(network.listeners()).isEmpty();
    assertThat(trainedAlone(network, SKEWED, 1).distanceTo(trainedAlone(plain(kind, 0), SKEWED, 2)))
        .isLessThan(ROUNDING);
  }

  @ParameterizedTest
  @EnumSource
  void refusesToGoOnOnceSetListenersHasRemovedItsListener(Kind kind) {
    Network network = plain(kind, 0);
    List<Throwable> errors =
        onRanks(
                1,
                communicator -> {
                  try (GradientSync sync = attach(network, communicator)) {
                    network.model().addListeners(new EventRecorder());
                    sync.catchUp();
                    network.model().setListeners(new EventRecorder());
                    return Arrays.asList(
                        catchThrowable(() -> Samples.fitEpoch(network, SKEWED.batchesOf(2))),
                        catchThrowable(sync::catchUp));
                  }
                })
            .get(0);
    assertThat(errors)
        .allSatisfy(
            error ->
                assertThat(error)
                    .isInstanceOf(IllegalStateException.class)
                    .hasMessageContaining("use addListeners"));
    assertThat(State.of(network)).isEqualTo(State.of(plain(kind, 0)));
  }

  @ParameterizedTest
  @EnumSource
  void refusesOutputLayersThatLearnBesideTheGradient(Kind kind) {
    for (Layer output :
        List.of(
            new CenterLossOutputLayer.Builder().nOut(3).activation(Activation.SOFTMAX).build(),
            new OCNNOutputLayer.Builder().hiddenLayerSize(2).build())) {
      Network network = network(kind, adam(0), new DenseLayer.Builder().nOut(4).build(), output);
      assertThat(
              onRanks(1, communicator -> catchThrowable(() -> attach(network, communicator)))
                  .get(0))
          .isInstanceOf(IllegalArgumentException.class)
          .hasMessageContainingAll(output.getClass().getSimpleName(), "use another output layer");
    }
  }

  @Test
  void findsAReplicaThatIsOneBitOff() {
    List<Throwable> errors =
        onRanks(
            3,
            communicator -> {
              Network network = plain(Kind.GRAPH, 0);
              GradientSync sync = attach(network, communicator);
              INDArray state = network.updaterState();
              if (communicator.rank() == 2) {
                state.putScalar(state.length() - 1, Double.MIN_VALUE);
              }
              return catchThrowable(sync::verifyReplicas);
            });
    assertThat(errors).allSatisfy(error -> assertThat(error).hasMessageContaining("ranks [2]"));
  }

  @Test
  void refusesRanksWithDifferentNetworks() {
    List<Throwable> errors =
        onRanks(
            2,
            communicator -> {
              var hidden = new DenseLayer.Builder().nOut(1 + communicator.rank()).build();
              return catchThrowable(
                  () -> attach(network(Kind.GRAPH, adam(0), hidden), communicator));
            });
    assertThat(errors)
        .allSatisfy(
            error ->
                assertThat(error)
                    .hasMessageContainingAll("rank 0 has 13 float32", "rank 1 has 23"));
  }

  @Test
  void refusesALineSearch() {
    Network network =
        network(Kind.LAYER_STACK, adam(0).optimizationAlgo(OptimizationAlgorithm.LBFGS));
    assertThat(
            onRanks(1, communicator -> catchThrowable(() -> attach(network, communicator))).get(0))
        .hasMessageContainingAll("LBFGS", "STOCHASTIC_GRADIENT_DESCENT");
  }
}
