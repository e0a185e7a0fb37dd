package io.jccl.dl4j;

import static io.jccl.dl4j.Samples.adam;
import static io.jccl.dl4j.Samples.network;
import static io.jccl.dl4j.Samples.trainedAlone;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.assertj.core.api.Assertions.within;

import io.jccl.Communicator;
import io.jccl.dl4j.Samples.Spread;
import io.jccl.dl4j.Samples.State;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.Network.Kind;
import io.jccl.spark.Jccl;
import io.jccl.spark.LocalCluster;
import io.jccl.spark.OwnStage;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.optimize.api.BaseTrainingListener;
import org.deeplearning4j.optimize.listeners.CollectScoresIterationListener;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.learning.config.Sgd;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;
import org.nd4j.linalg.lossfunctions.impl.LossMixtureDensity;

/** GradientSync and the trainer on two executor JVMs, beside one process on the joined batches. */
class ExecutorsIT {
  private static final double FLOAT_TOLERANCE = 1e-5;

  private static SparkSession spark;

  @BeforeAll
  static void startCluster() throws IOException {
    spark = LocalCluster.start();
  }

  @AfterAll
  static void stopCluster() {
    spark.stop();
  }

  /** One partition per rank of the spread. */
  private static Dataset<Row> frameOf(int... rowsPerRank) {
    var rows =
        JavaSparkContext.fromSparkContext(spark.sparkContext())
            .parallelize(
                IntStream.range(0, rowsPerRank.length).boxed().toList(), rowsPerRank.length)
            .flatMap(
                rank ->
                    IntStream.range(0, rowsPerRank[rank])
                        .map(index -> Samples.row(rank, index))
                        .mapToObj(
                            row -> RowFactory.create(Samples.features(row), Samples.label(row)))
                        .iterator());
    return spark.createDataFrame(rows, StructType.fromDDL("features array<double>, label int"));
  }

  private static State fit(Dl4jTrainer trainer, Network network, Dataset<Row> data) {
    trainer.fit(network, data);
    return State.of(network);
  }

  private static Network sample() {
    return network(Kind.LAYER_STACK, adam(0));
  }

  @ParameterizedTest
  @CsvSource({
    "LAYER_STACK, 40 24, 0, SHM",
    "GRAPH, 40 24, 1, Socket",
    "LAYER_STACK, 0 40 0 24, 1, Socket",
    "GRAPH, 0 40 0 24, 0, SHM"
  })
  void fiftyAdamStepsOnUnequalBatchesMatchOneProcess(
      Kind kind, String batchSizes, String noShm, String transport) {
    Spread spread =
        Spread.ofSteps(50, Stream.of(batchSizes.split(" ")).mapToInt(Integer::parseInt).toArray());
    // Ranks that Spark puts on one executor would otherwise take P2P.
    Map<String, String> options = Map.of("MCCL_P2P_DISABLE", "1", "MCCL_SHM_DISABLE", noShm);
    List<State> replicas =
        OwnStage.of(
                spark,
                spread.ranks(),
                rank -> {
                  Network network = network(kind, adam(rank));
                  try (Communicator communicator = Jccl.communicator(options);
                      GradientSync sync = Samples.attach(network, communicator)) {
                    network.fit(spread.batchesOf(rank));
                    assertThat(communicator.describe()).contains(" over " + transport + " with ");
                  }
                  return State.of(network);
                })
            .collect();
    assertThat(replicas).hasSize(spread.ranks()).containsOnly(replicas.get(0));
    assertThat(replicas.get(0).iterations()).isEqualTo(50);
    assertThat(replicas.get(0).distanceTo(trainedAlone(network(kind, adam(0)), spread, 1)))
        .isLessThan(FLOAT_TOLERANCE);
  }

  @ParameterizedTest
  @CsvSource({"LAYER_STACK, 0, 400, 0, 37", "GRAPH, 0, 400, 0, 37", "GRAPH, 5, 40, 400, 0"})
  void theTrainerMatchesOneProcessOnEmptyAndSkewedPartitions(
      Kind kind, int a, int b, int c, int d) {
    Spread spread = new Spread(new int[] {a, b, c, d}, new int[] {8, 8, 8, 8});
    List<Progress> reports = new ArrayList<>();
    var trainer = new Dl4jTrainer().batchSize(8).epochs(2).shuffle(false).onProgress(reports::add);

    State trained = fit(trainer, network(kind, adam(0)), frameOf(spread.rows()));

    assertThat(trained.distanceTo(trainedAlone(network(kind, adam(0)), spread, 2)))
        .isLessThan(FLOAT_TOLERANCE);
    assertThat(List.of(trained.iterations(), trained.epochs())).containsExactly(100, 2);
    assertThat(reports)
        .filteredOn(Progress::endsEpoch)
        .extracting(Progress::epoch, Progress::steps, Progress::rows, Progress::identicalReplicas)
        .containsExactly(tuple(1, 50, 0L + a + b + c + d, 4), tuple(2, 50, 0L + a + b + c + d, 4));
  }

  /** With one step per epoch the order of the rows is immaterial, but a lost or doubled one not. */
  @ParameterizedTest
  @CsvSource({"3", "100"})
  void countsEachRowOnceWhenItSpreadsOnePartitionOverFourRanks(int rows) {
    var options = adam(0).dataType(DataType.DOUBLE).updater(new Sgd(0.5));
    State trained =
        fit(
            new Dl4jTrainer().ranks(4).batchSize(rows).epochs(3),
            network(Kind.GRAPH, options),
            frameOf(rows));
    assertThat(
            trained.distanceTo(
                trainedAlone(network(Kind.GRAPH, options), Spread.ofSteps(1, rows), 3)))
        .isLessThan(1e-12);
  }

  @ParameterizedTest
  @EnumSource
  void twoFitsOfOneEpochEqualOneFitOfTwoWithShufflingAndDropout(Kind kind) {
    Dataset<Row> data = frameOf(50, 30);
    var trainer = new Dl4jTrainer().batchSize(16);
    Network resumed = network(kind, adam(0).dropOut(0.9));
    fit(trainer, resumed, data);
    State twice = fit(trainer, resumed, data);
    assertThat(twice).isEqualTo(fit(trainer.epochs(2), network(kind, adam(0).dropOut(0.9)), data));
    assertThat(twice)
        .isNotEqualTo(fit(trainer.shuffle(false), network(kind, adam(0).dropOut(0.9)), data));
  }

  @Test
  void takesFeaturesFromNumbersArraysAndVectorsAndTargetsFromArrays() {
    Dataset<Row> data = frameOf(20, 12);
    Dataset<Row> spelledOut =
        data.select(
            expr("features[0]").as("a.b c"),
            expr("slice(features, 2, 2)").as("`array`"),
            org.apache
                .spark
                .ml
                .functions
                .array_to_vector(expr("slice(features, 4, 3)"))
                .as("vector"),
            expr("array(label = 0, label = 1, label = 2)").as("one hot"));
    var trainer = new Dl4jTrainer().features("a.b c", "`array`", "vector").label("one hot");
    assertThat(fit(trainer, sample(), spelledOut))
        .isEqualTo(fit(new Dl4jTrainer(), sample(), data));
  }

  @Test
  void takesANumberAsTheTargetOfANetworkWithOneOutput() {
    var output =
        new OutputLayer.Builder(LossFunction.MSE).nIn(1).nOut(1).activation(Activation.IDENTITY);
    var line =
        new MultiLayerNetwork(adam(0).l2(0).updater(new Sgd(0.3)).list(output.build()).build());
    Dataset<Row> data =
        spark.range(0, 64, 1, 2).selectExpr("sin(id) as x", "3 * sin(id) - 0.5 as label");
    new Dl4jTrainer().features("x").batchSize(4).epochs(8).fit(line, data);
    assertThat(line.params().toDoubleVector())
        .containsExactly(new double[] {3, -0.5}, within(1e-3));
  }

  private static Network endingIn(Kind kind, OutputLayer.Builder output) {
    return network(kind, adam(0), new DenseLayer.Builder().nOut(4).build(), output.build());
  }

  private static Network classifier(Kind kind, LossFunction loss) {
    return endingIn(
        kind, new OutputLayer.Builder(loss).nOut(Samples.CLASSES).activation(Activation.SOFTMAX));
  }

  @ParameterizedTest
  @EnumSource
  void givesASparseLossTheClassNumberItself(Kind kind) {
    var trainer = new Dl4jTrainer().batchSize(4).shuffle(false);
    State sparse = fit(trainer, classifier(kind, LossFunction.SPARSE_MCXENT), frameOf(12, 12));
    State oneHot = trainedAlone(classifier(kind, LossFunction.MCXENT), Spread.ofSteps(3, 4, 4), 1);
    assertThat(sparse.distanceTo(oneHot)).isLessThan(FLOAT_TOLERANCE);
  }

  @Test
  void takesANumberAsTheTargetOfAMixtureDensity() {
    var loss = LossMixtureDensity.builder().gaussians(2).labelWidth(1).build();
    Network network =
        endingIn(Kind.GRAPH, new OutputLayer.Builder(loss).nOut(6).activation(Activation.IDENTITY));
    State trained =
        fit(new Dl4jTrainer(), network, frameOf(8).withColumn("label", expr("label / 4")));
    assertThat(trained.iterations()).isEqualTo(1);
    assertThat(trained.weights()).allMatch(Double::isFinite);
  }

  private static final class StepFile extends BaseTrainingListener implements Serializable {
    private final String file;

    StepFile(Path file) {
      this.file = file.toString();
    }

    @Override
    public void iterationDone(Model model, int iteration, int epoch) {
      try {
        Files.writeString(Path.of(file), epoch + ":" + iteration + " ", StandardOpenOption.APPEND);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  @Test
  void runsTheNetworksListenersOncePerStepEvenIfRankZeroHasNoRows(@TempDir Path folder)
      throws IOException {
    Path file = Files.createFile(folder.resolve("steps"));
    Network network = sample();
    network.model().setListeners(new StepFile(file));
    fit(new Dl4jTrainer().epochs(2).shuffle(false), network, frameOf(0, 64, 10));
    assertThat(file).hasContent("0:0 0:1 1:2 1:3 ");
    assertThat(network.listeners()).singleElement().isInstanceOf(StepFile.class);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "features | if(label = 1, null, features) | Column \"features\" holds null",
        "features | concat(slice(features, 1, 5), array(double('NaN'))) | \"features\" holds NaN",
        "features | concat(slice(features, 1, 5), array(1e300d)) | too large for float32",
        "features | if(label = 2, array(1d), features) | rows of 6 and of 1 values",
        "features | slice(features, 1, 5) | does not take the 5 features",
        "label | if(label = 1, null, label) | Column \"label\" holds null",
        "label | label + 1 | \"label\" holds 3.0, but the network's 3 outputs",
        "label | array(label, label) | \"label\" holds labels of length 2, which the network with",
        "label | label / 2 | \"label\" holds 0.5"
      })
  void namesTheColumnOfABadRowAndLeavesTheNetworkUnchanged(
      String column, String value, String message) {
    Network network = sample();
    assertThatThrownBy(
            () -> fit(new Dl4jTrainer(), network, frameOf(20, 0).withColumn(column, expr(value))))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining(message);
    assertThat(State.of(network)).isEqualTo(State.of(sample()));
  }

  @Test
  void refusesAnEmptyFrame() {
    assertThatThrownBy(() -> fit(new Dl4jTrainer().ranks(3), sample(), frameOf(5).limit(0)))
        .hasMessageContaining("The DataFrame is empty");
  }

  @Test
  void refusesUnfitArgumentsOnTheDriver() {
    Dataset<Row> data = frameOf(5);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> fit(new Dl4jTrainer().label("class"), sample(), data))
        .withMessageContainingAll("no column \"class\"", "\"label\"");
    assertThatIllegalArgumentException()
        .isThrownBy(
            () ->
                fit(
                    new Dl4jTrainer(),
                    sample(),
                    data.withColumn("label", col("label").cast("string"))))
        .withMessageContaining("\"label\" holds string");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> fit(new Dl4jTrainer().option("MCCL_BUFFSIZE", "lots"), sample(), data))
        .withMessageContaining("MCCL_BUFFSIZE");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> new Dl4jTrainer().batchSize(0))
        .withMessage("batchSize must be at least 1, but is 0");
    Network listening = sample();
    listening.model().setListeners(new CollectScoresIterationListener());
    assertThatIllegalArgumentException()
        .isThrownBy(() -> fit(new Dl4jTrainer(), listening, data))
        .withMessageContaining("CollectScoresIterationListener is not Serializable");
  }

  @Test
  void aProgressListenerThatThrowsCancelsTrainingAndFreesTheSlots() {
    var stop = new IllegalStateException("enough");
    var endless =
        new Dl4jTrainer()
            .epochs(Integer.MAX_VALUE)
            .onProgress(
                progress -> {
                  throw stop;
                });
    assertThatThrownBy(() -> fit(endless, sample(), frameOf(9, 9, 9, 9))).isSameAs(stop);
    assertThat(fit(new Dl4jTrainer(), sample(), frameOf(9, 9, 9, 9)).iterations()).isEqualTo(1);
  }
}
