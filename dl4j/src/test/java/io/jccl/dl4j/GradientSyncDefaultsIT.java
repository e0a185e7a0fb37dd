package io.jccl.dl4j;

import static io.jccl.dl4j.Samples.adam;
import static io.jccl.dl4j.Samples.attach;
import static io.jccl.dl4j.Samples.network;
import static io.jccl.dl4j.Samples.onRanks;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.assertj.core.api.Assertions.within;
import static org.nd4j.linalg.indexing.NDArrayIndex.all;
import static org.nd4j.linalg.indexing.NDArrayIndex.interval;

import io.jccl.dl4j.Samples.Spread;
import io.jccl.dl4j.Samples.State;
import io.jccl.dl4j.internal.network.Graph;
import io.jccl.dl4j.internal.network.LayerStack;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.Network.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import org.deeplearning4j.datasets.iterator.ExistingDataSetIterator;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.BackpropType;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.RNNFormat;
import org.deeplearning4j.nn.conf.WorkspaceMode;
import org.deeplearning4j.nn.conf.layers.LSTM;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.RnnOutputLayer;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.optimize.api.BaseTrainingListener;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;

/** What GradientSync sees to without being asked. Ranks are threads here. */
class GradientSyncDefaultsIT {
  private static final DataSet[] NONE = {};

  @BeforeAll
  static void loadNd4j() {
    Nd4j.zeros(1);
  }

  private static final class Recorder extends BaseTrainingListener {
    final List<Double> localLosses = new ArrayList<>();
    final List<Double> scores = new ArrayList<>();

    @Override
    public void onGradientCalculation(Model model) {
      localLosses.add(model.score());
    }

    @Override
    public void iterationDone(Model model, int iteration, int epoch) {
      scores.add(model.score());
    }
  }

  private static Recorder record(Network network) {
    var recorder = new Recorder();
    network.model().setListeners(recorder);
    return recorder;
  }

  /** All ranks have the same weights and rows, so their losses differ by dropout alone. */
  private static List<List<Double>> lossesWithDropout() {
    return onRanks(
        3,
        communicator -> {
          Network network = network(Kind.LAYER_STACK, adam(0).dropOut(0.5));
          Recorder recorder = record(network);
          try (GradientSync sync = attach(network, communicator)) {
            Samples.fitEpoch(network, Spread.ofSteps(2, 8).batchesOf(0));
            // Building a network gives the generator of every rank the same seed again.
            network(Kind.GRAPH, adam(0));
            Samples.fitEpoch(network, Spread.ofSteps(2, 8).batchesOf(0));
          }
          return recorder.localLosses;
        });
  }

  @Test
  void ranksWithOneSeedDropDifferentUnitsAndTheSameOnesInEachRun() {
    List<List<Double>> losses = lossesWithDropout();
    assertThat(losses.stream().flatMap(List::stream)).hasSize(12).doesNotHaveDuplicates();
    assertThat(lossesWithDropout()).isEqualTo(losses);
  }

  @ParameterizedTest
  @EnumSource
  void refusesRanksWithDifferentLearningRates(Kind kind) {
    List<Throwable> errors =
        onRanks(
            3,
            communicator -> {
              double rate = communicator.rank() == 2 ? 0.02 : 0.01;
              Network network = network(kind, adam(communicator.rank()).updater(new Adam(rate)));
              return catchThrowable(() -> attach(network, communicator));
            });
    assertThat(errors)
        .allSatisfy(
            error ->
                assertThat(error)
                    .isInstanceOf(IllegalArgumentException.class)
                    .hasMessageContaining("learningRate is 0.01 on rank 0 and 0.02 on rank 2"));
  }

  @Test
  void takesRanksThatDifferOnlyInHowTheyUseMemory() {
    List<State> replicas =
        onRanks(
            2,
            communicator -> {
              var mode = communicator.rank() == 0 ? WorkspaceMode.NONE : WorkspaceMode.ENABLED;
              Network network = network(Kind.GRAPH, adam(0).trainingWorkspaceMode(mode));
              try (GradientSync sync = attach(network, communicator)) {
                Samples.fitEpoch(network, Spread.ofSteps(1, 4, 4).batchesOf(communicator.rank()));
              }
              return State.of(network);
            });
    assertThat(replicas.get(1)).isEqualTo(replicas.get(0));
  }

  /** What each of two ranks throws when rank 1 makes the change after one step. */
  private static List<Throwable> errorsAfter(
      BiConsumer<MultiLayerNetwork, Integer> change, BiConsumer<MultiLayerNetwork, DataSet> goOn) {
    return onRanks(
        2,
        communicator -> {
          var model = (MultiLayerNetwork) network(Kind.LAYER_STACK, adam(0)).model();
          DataSet batch = Samples.batch(new int[] {communicator.rank()});
          return catchThrowable(
              () -> {
                try (GradientSync sync = GradientSync.attach(model, communicator)) {
                  model.fit(batch);
                  change.accept(model, communicator.rank());
                  goOn.accept(model, batch);
                }
              });
        });
  }

  private static void assertAllSay(List<Throwable> errors, String message) {
    assertThat(errors)
        .allSatisfy(
            error ->
                assertThat(error)
                    .isInstanceOf(IllegalStateException.class)
                    .hasMessageContaining(message));
  }

  @Test
  void refusesTheFirstStepAfterRanksSetDifferentLearningRates() {
    assertAllSay(
        errorsAfter((model, rank) -> model.setLearningRate(0.5 + rank), MultiLayerNetwork::fit),
        "learningRate is 0.5 on rank 0 and 1.5 on rank 1");
  }

  @Test
  void findsADriftAtTheEndOfAnEpochAndWithinAHundredSteps() {
    BiConsumer<MultiLayerNetwork, Integer> drift = (model, rank) -> model.params().addi(rank);
    assertAllSay(
        errorsAfter(
            drift, (model, batch) -> model.fit(new ExistingDataSetIterator(List.of(batch)))),
        "ranks [1] differ");
    assertAllSay(
        errorsAfter(
            drift, (model, batch) -> IntStream.range(0, 100).forEach(i -> model.fit(batch))),
        "ranks [1] differ");
  }

  @Test
  void closeReportsStepsThatWereNotSynced() {
    assertAllSay(
        errorsAfter(
            (model, rank) -> {
              model.setListeners(new Recorder());
              model.setLearningRate(0.5);
            },
            MultiLayerNetwork::fit),
        "trained alone");
  }

  @ParameterizedTest
  @EnumSource
  void theScoreIsASumWhereTheNetworkDoesNotDivideByTheBatchSize(Kind kind) {
    Spread spread = Spread.ofSteps(2, 3, 5);
    List<List<Double>> scores =
        onRanks(
            2,
            communicator -> {
              Network network = network(kind, adam(0).miniBatch(false));
              Recorder recorder = record(network);
              try (GradientSync sync = attach(network, communicator)) {
                Samples.fitEpoch(network, spread.batchesOf(communicator.rank()));
              }
              return recorder.scores;
            });
    Network alone = network(kind, adam(0).miniBatch(false));
    Recorder expected = record(alone);
    Samples.fitEpoch(alone, spread.joinedBatches());
    assertClose(scores.get(1), expected.scores, 1e-5);
  }

  private static void assertClose(List<Double> found, List<Double> expected, double tolerance) {
    assertThat(found.stream().mapToDouble(x -> x).toArray())
        .containsExactly(expected.stream().mapToDouble(x -> x).toArray(), within(tolerance));
  }

  private static Network recurrent(Kind kind) {
    NeuralNetConfiguration.Builder options = adam(0).dataType(DataType.DOUBLE);
    Layer hidden = new LSTM.Builder().nIn(Samples.FEATURES).nOut(4).build();
    Layer output =
        new RnnOutputLayer.Builder().dataFormat(RNNFormat.NCW).nIn(4).nOut(Samples.CLASSES).build();
    if (kind == Kind.LAYER_STACK) {
      return new LayerStack(
          new MultiLayerNetwork(
              options
                  .list(hidden, output)
                  .backpropType(BackpropType.TruncatedBPTT)
                  .tBPTTLength(3)
                  .build()));
    }
    return new Graph(
        new ComputationGraph(
            options
                .graphBuilder()
                .addInputs("in")
                .addLayer("hidden", hidden, "in")
                .addLayer("out", output, "hidden")
                .setOutputs("out")
                .backpropType(BackpropType.TruncatedBPTT)
                .tBPTTLength(3)
                .build()));
  }

  private static DataSet sequences(int rows, int length) {
    DataSet steps = Samples.batch(IntStream.range(length, length + rows * length).toArray());
    return new DataSet(
        steps.getFeatures().reshape(rows, length, -1).permute(0, 2, 1).dup(),
        steps.getLabels().reshape(rows, length, -1).permute(0, 2, 1).dup());
  }

  /** Joins batches as one process would: padded to the longest, with masks. */
  private static DataSet padded(DataSet... batches) {
    long rows = 0;
    long longest = 0;
    for (DataSet batch : batches) {
      rows += batch.numExamples();
      longest = Math.max(longest, batch.getFeatures().size(2));
    }
    INDArray features = Nd4j.zeros(DataType.DOUBLE, rows, Samples.FEATURES, longest);
    INDArray labels = Nd4j.zeros(DataType.DOUBLE, rows, Samples.CLASSES, longest);
    INDArray mask = Nd4j.zeros(DataType.DOUBLE, rows, longest);
    long first = 0;
    for (DataSet batch : batches) {
      long end = first + batch.numExamples();
      long length = batch.getFeatures().size(2);
      features.get(interval(first, end), all(), interval(0, length)).assign(batch.getFeatures());
      labels.get(interval(first, end), all(), interval(0, length)).assign(batch.getLabels());
      mask.get(interval(first, end), interval(0, length)).assign(1);
      first = end;
    }
    return new DataSet(features, labels, mask, mask.dup());
  }

  @ParameterizedTest
  @EnumSource
  void truncatedBackpropagationOnUnequalLengthsIsThatOfOneProcess(Kind kind) {
    DataSet[][] byRank = {
      {sequences(2, 3), sequences(3, 11), sequences(2, 5)}, {sequences(3, 9), sequences(2, 5)}, NONE
    };
    Network alone = recurrent(kind);
    Recorder expected = record(alone);
    Samples.fitEpoch(
        alone,
        new ExistingDataSetIterator(
            List.of(
                padded(byRank[0][0], byRank[1][0]),
                padded(byRank[0][1], byRank[1][1]),
                padded(byRank[0][2]))));

    List<Recorder> recorders = List.of(new Recorder(), new Recorder(), new Recorder());
    List<State> replicas =
        onRanks(
            3,
            communicator -> {
              Network network = recurrent(kind);
              network.model().setListeners(recorders.get(communicator.rank()));
              try (GradientSync sync = attach(network, communicator)) {
                Samples.fitEpoch(
                    network, new ExistingDataSetIterator(List.of(byRank[communicator.rank()])));
              }
              return State.of(network);
            });

    assertThat(replicas).containsOnly(replicas.get(0));
    assertThat(replicas.get(0).distanceTo(State.of(alone))).isLessThan(1e-10);
    assertThat(replicas.get(0).iterations()).isEqualTo(3 + 4 + 2);
    recorders.forEach(recorder -> assertClose(recorder.scores, expected.scores, 1e-10));
  }
}
