package io.jccl.dl4j;

import static io.jccl.dl4j.Fits.FLOAT_TOLERANCE;
import static io.jccl.dl4j.Fits.afterEachStep;
import static io.jccl.dl4j.Fits.fit;
import static io.jccl.dl4j.Fits.frameOf;
import static io.jccl.dl4j.Fits.inThisProcess;
import static io.jccl.dl4j.Fits.sample;
import static io.jccl.dl4j.Fits.withDropout;
import static io.jccl.dl4j.Samples.adam;
import static io.jccl.dl4j.Samples.network;
import static io.jccl.dl4j.Samples.trainedAlone;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.jccl.dl4j.Samples.Spread;
import io.jccl.dl4j.Samples.State;
import io.jccl.dl4j.TrainingSummary.Epoch;
import io.jccl.dl4j.TrainingSummary.Rank;
import io.jccl.dl4j.internal.network.Graph;
import io.jccl.dl4j.internal.network.LayerStack;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.Network.Kind;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.deeplearning4j.nn.conf.CNN2DFormat;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.EmbeddingLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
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
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Sgd;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;
import org.nd4j.linalg.lossfunctions.impl.LossMixtureDensity;

/** How rows get from a DataFrame into the network, and what is refused. */
class InputIT {
  private static SparkSession spark;

  @BeforeAll
  static void startSpark() throws IOException {
    spark = inThisProcess().config("spark.io.encryption.enabled", true).getOrCreate();
  }

  @AfterAll
  static void stopSpark() {
    spark.stop();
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

  @ParameterizedTest
  @EnumSource
  void trainsOnFromPretrainedEmbeddingsAndChangesOnlyTheRowsItSees(Kind kind) {
    INDArray vectors = Nd4j.create(new float[][] {{1, 2}, {3, 4}, {5, 6}});
    var options = adam(0).l2(0).updater(new Sgd(0.01));
    var embedding = new EmbeddingLayer.Builder().weightInit(vectors).build();
    var output = new OutputLayer.Builder().nIn(2).nOut(Samples.CLASSES).build();
    Network network =
        kind == Kind.LAYER_STACK
            ? new LayerStack(new MultiLayerNetwork(options.list(embedding, output).build()))
            : new Graph(
                new ComputationGraph(
                    options
                        .graphBuilder()
                        .addInputs("in")
                        .addLayer("embedding", embedding, "in")
                        .addLayer("out", output, "embedding")
                        .setOutputs("out")
                        .build()));

    new Dl4jTrainer().fit(network, frameOf(4).withColumn("features", expr("1")));

    INDArray trained = network.layers().get(0).getParam("W");
    assertThat(trained.getRows(0, 2)).isEqualTo(vectors.getRows(0, 2));
    assertThat(trained.getRow(1).distance2(vectors.getRow(1))).isBetween(1e-6, 0.1);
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

  @Test
  void readsSparseVectorsAsTheirDenseValuesForTrainingAndScoring() {
    double[][] values =
        IntStream.range(0, 24)
            .mapToObj(
                row ->
                    IntStream.range(0, Samples.FEATURES)
                        .mapToDouble(i -> i < row % 7 ? Samples.features(row)[i] : 0)
                        .toArray())
            .toArray(double[][]::new);
    List<Row> rows =
        IntStream.range(0, values.length)
            .mapToObj(
                row -> RowFactory.create(Vectors.dense(values[row]).toSparse(), Samples.label(row)))
            .toList();
    StructType schema =
        new StructType().add("features", SQLDataTypes.VectorType()).add("label", "int");
    assertThat(Samples.inputOf(sample(), schema, List.of("features"), rows))
        .isEqualTo(Nd4j.create(values).castTo(DataType.FLOAT));

    Network alone = sample();
    for (int first = 0; first < values.length; first += 4) {
      DataSet batch = Samples.batch(IntStream.range(first, first + 4).toArray());
      batch.setFeatures(Nd4j.create(Arrays.copyOfRange(values, first, first + 4)));
      ((MultiLayerNetwork) alone.model()).fit(batch);
    }
    State trained =
        fit(new Dl4jTrainer().batchSize(4).shuffle(false), sample(), inOrder(rows, schema));
    assertThat(trained.distanceTo(State.of(alone))).isLessThan(FLOAT_TOLERANCE);
  }

  private static Dataset<Row> inOrder(List<Row> rows, StructType schema) {
    return spark.createDataFrame(
        JavaSparkContext.fromSparkContext(spark.sparkContext())
            .parallelize(List.of(0), 1)
            .flatMap(unused -> rows.iterator()),
        schema);
  }

  private static MultiLayerNetwork convolutional(InputType input) {
    return new MultiLayerNetwork(
        adam(0)
            .list(
                new ConvolutionLayer.Builder(2, 2).nOut(2).build(),
                new OutputLayer.Builder().nOut(Samples.CLASSES).build())
            .setInputType(input)
            .build());
  }

  @ParameterizedTest
  @CsvSource({"2, 3, 3, NCHW, false", "2, 3, 3, NHWC, false", "1, 3, 6, NCHW, true"})
  void shapesRowsAsImages(int channels, int height, int width, CNN2DFormat format, boolean told) {
    int[] shape =
        format == CNN2DFormat.NCHW
            ? new int[] {channels, height, width}
            : new int[] {height, width, channels};
    InputType input = InputType.convolutional(height, width, channels, format);
    Dataset<Row> data =
        frameOf(8).withColumn("features", expr("concat(features, reverse(features), features)"));
    var trainer = new Dl4jTrainer().shuffle(false).inputShape(told ? shape : new int[0]);

    State trained = fit(trainer, new LayerStack(convolutional(input)), data);

    DataSet batch = Samples.batch(IntStream.range(0, 8).toArray());
    INDArray flat = batch.getFeatures();
    INDArray images = Nd4j.hstack(flat, flat.getColumns(5, 4, 3, 2, 1, 0), flat).dup('c');
    var alone = new LayerStack(convolutional(input));
    alone.model().fit(images.reshape(8, shape[0], shape[1], shape[2]), batch.getLabels());
    assertThat(trained.distanceTo(State.of(alone))).isLessThan(FLOAT_TOLERANCE);
  }

  @ParameterizedTest
  @EnumSource
  void aRowOfWeightTwoCountsAsTwoRows(Kind kind) {
    var options = adam(0).dataType(DataType.DOUBLE).updater(new Sgd(0.5));
    Dataset<Row> weighed = frameOf(20, 9).withColumn("w", expr("label * 10"));
    Dataset<Row> repeated = weighed.withColumn("copy", expr("explode(array_repeat(0, label))"));
    Network network = network(kind, options);
    Network reference = network(kind, options);
    var trainer = new Dl4jTrainer().batchSize(64).epochs(3);

    Epoch expected = trainer.validation(repeated).fit(reference, repeated).epochs().get(2);
    Epoch last = trainer.weight("w").validation(weighed).fit(network, weighed).epochs().get(2);

    assertThat(State.of(network).distanceTo(State.of(reference))).isLessThan(1e-12);
    assertThat(last.loss()).isCloseTo(expected.loss(), within(1e-12));
    assertThat(last.validation())
        .containsOnlyKeys("loss", "accuracy")
        .allSatisfy(
            (name, value) ->
                assertThat(value).isCloseTo(expected.validation().get(name), within(1e-12)));
  }

  @Test
  void rowsSortedByLabelInOneFileOrManyPartitionsTrainExactlyAsMixedOnes(@TempDir Path folder) {
    Dataset<Row> mixed = frameOf(600);
    String file = folder.resolve("sorted").toString();
    mixed.sortWithinPartitions("label").write().parquet(file);
    Dataset<Row> oneFile = spark.read().schema(mixed.schema()).parquet(file);
    int partitions = Boolean.getBoolean("jccl.test.long") ? 200 : 20;
    int[] byLabel =
        IntStream.range(0, 600)
            .boxed()
            .sorted(Comparator.comparing(Samples::label))
            .mapToInt(row -> row)
            .toArray();
    int each = 600 / partitions;
    Dataset<Row> manyParts =
        frameOf(
            IntStream.range(0, partitions)
                .mapToObj(i -> Arrays.copyOfRange(byLabel, i * each, (i + 1) * each))
                .toList());
    var trainer = new Dl4jTrainer().ranks(4).batchSize(8).epochs(2);
    Network network = withDropout();

    State expected = fit(trainer, network, mixed);

    assertThat(oneFile.javaRDD().getNumPartitions()).isEqualTo(1);

    assertThat(fit(trainer, withDropout(), oneFile)).isEqualTo(expected);
    assertThat(fit(trainer, withDropout(), manyParts)).isEqualTo(expected);
    assertThat(fit(trainer.seed(7), withDropout(), mixed)).isNotEqualTo(expected);
    assertThat(Samples.evaluate(network, 600).accuracy()).isGreaterThan(0.7);
  }

  @Test
  void spreadsCopiesOfOneRowEvenly() {
    Dataset<Row> copies = frameOf(1).withColumn("copy", expr("explode(array_repeat(0, 103))"));
    TrainingSummary summary = new Dl4jTrainer().ranks(4).fit(sample(), copies);
    assertThat(summary.ranks()).extracting(Rank::rows).containsExactly(26L, 26L, 26L, 25L);
  }

  @Test
  void spillsPastTheBudgetWithTheSameResultAndLeavesNoFile() throws IOException {
    Dataset<Row> data = frameOf(6000, 6000);
    var trainer = new Dl4jTrainer().batchSize(1000).epochs(2);
    Network held = sample();
    assertThat(trainer.fit(held, data).ranks()).extracting(Rank::spilledBytes).containsOnly(0L);
    Network spilled =
        afterEachStep(
            sample(),
            (model, step) ->
                assertThat(openSpillFiles())
                    .isNotEmpty()
                    .allMatch(file -> file.endsWith("(deleted)")));

    TrainingSummary summary = trainer.memoryBudget(100_000).fit(spilled, data);

    assertThat(State.of(spilled)).isEqualTo(State.of(held));
    assertThat(summary.ranks())
        .hasSize(2)
        .allSatisfy(rank -> assertThat(rank.spilledBytes()).isBetween(150_000L, 250_000L));
    assertThat(openSpillFiles()).isEmpty();
  }

  private static List<String> openSpillFiles() throws IOException {
    return ProcessUsage.openFiles().stream().filter(file -> file.contains("/temp_local_")).toList();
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

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "label - 1 | \"w\" holds -1.0, but a weight may not be negative",
        "nullif(label, 1) | \"w\" holds null",
        "0 | \"w\" holds only zeros"
      })
  void refusesBadWeights(String weight, String message) {
    assertThatIllegalArgumentException()
        .isThrownBy(
            () ->
                fit(
                    new Dl4jTrainer().weight("w"),
                    sample(),
                    frameOf(9).withColumn("w", expr(weight))))
        .withMessageContaining(message);
  }

  @Test
  void refusesALabelOutsideWhatOneOutputCanSay() {
    Network yesOrNo =
        endingIn(
            Kind.GRAPH,
            new OutputLayer.Builder(LossFunction.XENT).nOut(1).activation(Activation.SIGMOID));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> fit(new Dl4jTrainer(), yesOrNo, frameOf(9)))
        .withMessageContainingAll("\"label\" holds 2.0", "from 0 to 1");
  }

  @Test
  void saysWhenTheValidationDataIsAtFault() {
    Dataset<Row> data = frameOf(9);
    Map.of(
            data.drop("label"), "In the validation data: The DataFrame has no column \"label\"",
            data.withColumn("features", expr("slice(features, 1, 2)")),
                "In the validation data: Column \"features\" holds rows of 6 and of 2",
            data.limit(0), "The validation DataFrame is empty")
        .forEach(
            (rows, message) ->
                assertThatIllegalArgumentException()
                    .isThrownBy(() -> fit(new Dl4jTrainer().validation(rows), sample(), data))
                    .withMessageContaining(message));
  }

  @Test
  void refusesAShapeOrAStopThatCannotBe() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> fit(new Dl4jTrainer().inputShape(1, 2, 2), sample(), frameOf(5)))
        .withMessage("The input shape [1, 2, 2] does not hold the 6 features of [\"features\"]");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> fit(new Dl4jTrainer().earlyStopping(1, 0), sample(), frameOf(5)))
        .withMessageContaining("needs validation rows");
  }
}
