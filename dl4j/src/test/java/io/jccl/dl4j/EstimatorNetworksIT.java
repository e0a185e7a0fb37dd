package io.jccl.dl4j;

import static org.apache.spark.ml.functions.array_to_vector;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;
import static org.apache.spark.sql.functions.udf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.LongAccumulator;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.commons.lang3.SerializationUtils;
import org.apache.spark.ml.classification.OneVsRest;
import org.apache.spark.ml.classification.OneVsRestModel;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.ActivationLayer;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.EmbeddingLayer;
import org.deeplearning4j.nn.conf.layers.LSTM;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.LossLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.layers.misc.FrozenLayer;
import org.deeplearning4j.nn.conf.layers.misc.FrozenLayerWithBackprop;
import org.deeplearning4j.nn.conf.layers.recurrent.Bidirectional;
import org.deeplearning4j.nn.conf.layers.recurrent.LastTimeStep;
import org.deeplearning4j.nn.conf.layers.samediff.SDLayerParams;
import org.deeplearning4j.nn.conf.layers.samediff.SameDiffOutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.transferlearning.FineTuneConfiguration;
import org.deeplearning4j.nn.transferlearning.TransferLearning;
import org.deeplearning4j.nn.weights.WeightInit;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.activations.impl.ActivationIdentity;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.learning.config.Sgd;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;
import org.nd4j.linalg.lossfunctions.impl.LossMixtureDensity;

/** The kinds of network that the estimators take, and what their Params do to a network. */
class EstimatorNetworksIT {
  private static SparkSession spark;

  @TempDir private Path folder;

  @BeforeAll
  static void start() throws IOException {
    spark = Fits.inThisProcess().getOrCreate();
  }

  @AfterAll
  static void stop() {
    spark.stop();
  }

  /** Twelve rows on one rank, in which feature n is 1 for the class n, and the others are 0. */
  private static Dataset<Row> points(int classes) {
    return spark
        .range(0, 12, 1, 1)
        .selectExpr("int(id % " + classes + ") as label")
        .selectExpr("array(double(label = 0), double(label = 1), double(label = 2)) as x", "label")
        .select(array_to_vector(col("x")).as("features"), col("label"));
  }

  private static NeuralNetConfiguration.Builder seeded() {
    return new NeuralNetConfiguration.Builder().seed(3).updater(new Adam(0.1));
  }

  private static MultiLayerConfiguration of(NeuralNetConfiguration.Builder all, Layer... layers) {
    return all.list(layers).setInputType(InputType.feedForward(3)).build();
  }

  private static Layer dense(int outputs, Activation activation) {
    return new DenseLayer.Builder().nOut(outputs).activation(activation).build();
  }

  private static Layer output(int outputs, Activation activation, LossFunction loss) {
    return new OutputLayer.Builder(loss).nOut(outputs).activation(activation).build();
  }

  private static Layer loss(LossFunction loss) {
    return new LossLayer.Builder(loss).activation(Activation.IDENTITY).build();
  }

  private static Dl4jClassifier classifier(MultiLayerConfiguration network) {
    return new Dl4jClassifier().setNetwork(network).setShuffle(false).setShowProgress(false);
  }

  private static INDArray weightsOf(Dl4jModel model) {
    return model.multiLayerNetwork().params();
  }

  /** A user's own output layer: a softmax, with the squared error as its loss. */
  public static final class OwnOutputLayer extends SameDiffOutputLayer {
    @Override
    public SDVariable defineLayer(
        SameDiff graph, SDVariable input, SDVariable labels, Map<String, SDVariable> parameters) {
      return graph.math().square(graph.nn().softmax("out", input, 1).sub(labels)).sum();
    }

    @Override
    public String activationsVertexName() {
      return "out";
    }

    @Override
    public void defineParameters(SDLayerParams parameters) {}

    @Override
    public void initializeParameters(Map<String, INDArray> parameters) {}

    @Override
    public InputType getOutputType(int index, InputType input) {
      return input;
    }
  }

  static Stream<Arguments> endings() {
    return Stream.of(
        ending("a sigmoid per class", 3, output(3, Activation.SIGMOID, LossFunction.XENT)),
        ending("least squares", 3, output(3, Activation.IDENTITY, LossFunction.MSE)),
        ending("one least square", 2, output(1, Activation.IDENTITY, LossFunction.MSE)),
        ending("hinges", 3, output(3, Activation.IDENTITY, LossFunction.SQUARED_HINGE)),
        ending("one hinge", 2, output(1, Activation.TANH, LossFunction.HINGE)),
        ending("Keras's softmax", 3, dense(3, Activation.SOFTMAX), loss(LossFunction.MCXENT)),
        ending(
            "Keras's sigmoid",
            2,
            dense(1, Activation.IDENTITY),
            new ActivationLayer(Activation.SIGMOID),
            loss(LossFunction.XENT)),
        ending(
            "a frozen output",
            3,
            dense(8, Activation.IDENTITY),
            new FrozenLayerWithBackprop(output(3, Activation.SOFTMAX, LossFunction.MCXENT))),
        ending("a layer of one's own", 3, dense(3, Activation.IDENTITY), new OwnOutputLayer()));
  }

  private static Arguments ending(String name, int classes, Layer... layers) {
    return Arguments.of(name, classes, of(seeded(), layers));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("endings")
  void aClassifierLearnsWith(String name, int classes, MultiLayerConfiguration network) {
    Dl4jClassificationModel model =
        classifier(network).setBatchSize(3).setEpochs(12).fit(points(classes));

    assertThat(model.numClasses()).isEqualTo(classes);
    for (Row row : model.transform(points(classes)).collectAsList()) {
      int label = row.getAs("label");
      Vector features = row.getAs("features");
      double[] probability = row.<Vector>getAs("probability").toArray();
      assertThat(row.<Double>getAs("prediction"))
          .isEqualTo(label)
          .isEqualTo(model.predict(features));
      assertThat(probability[label]).isBetween(0.8, 1.0);
      assertThat(Arrays.stream(probability).sum()).isCloseTo(1, within(1e-6));
      assertThat(model.predictProbability(features).toArray())
          .containsExactly(probability, within(1e-5));
    }
  }

  @Test
  void aRegressorPredictsTheMeanOfAMixture() {
    var mixture = LossMixtureDensity.builder().gaussians(2).labelWidth(1).build();
    Layer output = new OutputLayer.Builder(mixture).nOut(6).activation(Activation.IDENTITY).build();
    Dl4jRegressionModel model =
        new Dl4jRegressor().setNetwork(of(seeded(), output)).setShowProgress(false).fit(points(3));

    var parts =
        mixture.extractComponents(
            model.multiLayerNetwork().output(Nd4j.create(new float[][] {{0, 1, 0}})));
    assertThat(model.predict(Vectors.dense(0, 1, 0)))
        .isCloseTo(
            parts.getAlpha().mul(parts.getMu().reshape(1, 2)).sumNumber().doubleValue(),
            within(1e-6));
  }

  @Test
  void aWrongNumberOfOutputsIsRefusedBeforeTraining() {
    List<Progress> reports = new ArrayList<>();
    MultiLayerConfiguration twoOutputs =
        seeded()
            .list(new DenseLayer.Builder().nIn(3).nOut(2).build(), loss(LossFunction.MSE))
            .build();
    Dl4jRegressor regressor =
        new Dl4jRegressor().setNetwork(twoOutputs).setProgressListener(reports::add);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> regressor.fit(points(2)))
        .withMessageContaining("needs one output");
    assertThat(reports).isEmpty();
  }

  @ParameterizedTest
  @EnumSource(names = {"DOUBLE", "HALF"})
  void aModelKeepsItsDataTypeAndItsBits(DataType type) throws IOException {
    Dl4jClassificationModel model =
        classifier(
                of(
                    seeded().dataType(type).updater(new Sgd(1)),
                    output(3, Activation.SOFTMAX, LossFunction.MCXENT)))
            .setEpochs(8)
            .fit(points(3));
    model.write().overwrite().save(folder.toString());

    for (var copy :
        List.of(Dl4jClassificationModel.load(folder.toString()), SerializationUtils.clone(model))) {
      assertThat(weightsOf(copy).dataType()).isEqualTo(type);
      assertThat(weightsOf(copy).toDoubleVector()).isEqualTo(weightsOf(model).toDoubleVector());
      assertThat(copy.transform(points(3)).where("prediction = label").collectAsList()).hasSize(12);
    }
  }

  @Test
  void aPretrainedNetworkKeepsItsFrozenLayer() {
    var pretrained =
        new MultiLayerNetwork(
            of(
                seeded(),
                dense(8, Activation.TANH),
                output(5, Activation.SOFTMAX, LossFunction.MCXENT)));
    pretrained.init();
    MultiLayerNetwork tuned =
        new TransferLearning.Builder(pretrained)
            .fineTuneConfiguration(new FineTuneConfiguration.Builder().seed(4).build())
            .setFeatureExtractor(0)
            .nOutReplace(1, 3, WeightInit.ZERO)
            .build();
    Dl4jClassificationModel model =
        new Dl4jClassifier()
            .setNetwork(tuned)
            .setLearningRate(0.3)
            .setEpochs(8)
            .setShowProgress(false)
            .fit(points(3));
    assertThat(model.multiLayerNetwork().getLayer(0).params())
        .isEqualTo(pretrained.getLayer(0).params());
    assertThat(model.predict(Vectors.dense(0, 0, 1))).isEqualTo(2);
  }

  @Test
  void pretrainedEmbeddingsOfAConfigurationAreTheStartingPoint() throws IOException {
    INDArray vectors = Nd4j.create(new float[][] {{1, 0}, {0, 1}, {-1, -1}});
    MultiLayerConfiguration frozen =
        seeded()
            .list(
                new FrozenLayer(new EmbeddingLayer.Builder().weightInit(vectors).build()),
                new OutputLayer.Builder().nIn(2).nOut(3).build())
            .build();
    classifier(frozen)
        .setEpochs(20)
        .fit(points(3).withColumn("features", col("label")))
        .write()
        .overwrite()
        .save(folder.toString());

    Dl4jClassificationModel model = Dl4jClassificationModel.load(folder.toString());
    assertThat(model.multiLayerNetwork().getLayer(0).getParam("W")).isEqualTo(vectors);
    assertThat(model.predict(Vectors.dense(2))).isEqualTo(2);
  }

  /** The weights take two pieces of a broadcast, and are too many for the estimator's JSON. */
  @Test
  void aLargeNetworkKeepsItsWeightsThroughASavedEstimatorAndTransform() throws IOException {
    int rows = 1_100_000;
    var start =
        new MultiLayerNetwork(
            seeded()
                .updater(new Sgd(0.1))
                .list(
                    new EmbeddingLayer.Builder()
                        .nIn(rows)
                        .nOut(1)
                        .activation(Activation.IDENTITY)
                        .build(),
                    loss(LossFunction.MSE))
                .build());
    start.init();
    start.params().assign(Nd4j.arange(rows));
    var regressor = new Dl4jRegressor().setNetwork(start).setShowProgress(false);
    regressor.write().overwrite().save(folder.toString());
    assertThat(FileUtils.sizeOfDirectory(folder.resolve("metadata").toFile())).isLessThan(10_000);

    Dl4jRegressor loaded = Dl4jRegressor.load(folder.toString());
    Dataset<Row> ids = spark.range(0, rows, 99_999, 1).selectExpr("id as features", "id as label");

    assertThat(loaded.getInitialWeights().apply(rows - 1)).isEqualTo(rows - 1);
    assertThat(loaded.fit(ids).transform(ids).collectAsList())
        .hasSize(12)
        .allMatch(row -> row.getDouble(2) == row.getLong(0));
  }

  /** Notes the most rows that have passed through a layer at once. */
  public static final class CountingActivation extends ActivationIdentity {
    static final LongAccumulator MOST_ROWS = new LongAccumulator(Math::max, 0);

    @Override
    public INDArray getActivation(INDArray input, boolean training) {
      MOST_ROWS.accumulate(input.size(0));
      return input;
    }
  }

  @ParameterizedTest
  @CsvSource({"3, 0, 64", "262144, 0, 31", "3, 1048576, 16"})
  void aBatchOfTransformIsBoundedInBytes(int width, int otherBytes, long mostRows) {
    Layer linear =
        new OutputLayer.Builder(LossFunction.MSE)
            .nIn(width)
            .nOut(1)
            .activation(new CountingActivation())
            .build();
    Vector sparse = Vectors.sparse(width, new int[] {2}, new double[] {1});
    UDF1<Long, Vector> constant = id -> sparse;
    Dataset<Row> data =
        spark
            .range(0, 64, 1, 1)
            .select(
                udf(constant, SQLDataTypes.VectorType()).apply(col("id")).as("features"),
                col("id").as("label"),
                expr("repeat('x', " + otherBytes + ")"));
    Dl4jRegressionModel model =
        new Dl4jRegressor()
            .setNetwork(seeded().list(linear).build())
            .setShowProgress(false)
            .fit(data.where("label = 0"));
    CountingActivation.MOST_ROWS.reset();

    List<Row> rows = model.transform(data).select("prediction").collectAsList();

    assertThat(CountingActivation.MOST_ROWS.get()).isEqualTo(mostRows);
    assertThat(rows).hasSize(64);
    assertThat(rows.get(63).getDouble(0)).isCloseTo(model.predict(sparse), within(1e-6));
  }

  /** DL4J's builder takes the clock's milliseconds as the seed, unless it is given one. */
  private static MultiLayerConfiguration builtAt(long millis) {
    return of(
        seeded().seed(millis).dropOut(0.9),
        dense(4, Activation.TANH),
        output(3, Activation.SOFTMAX, LossFunction.MCXENT));
  }

  @Test
  void theSeedDrawsTheWeightsOfAConfigurationWithoutOneAndTheFitResumes() {
    long now = new NeuralNetConfiguration.Builder().getSeed();
    String checkpoints = folder.toString();
    INDArray whole = weightsOf(classifier(builtAt(now)).setSeed(42).setEpochs(2).fit(points(3)));

    classifier(builtAt(now + 1)).setSeed(42).setCheckpointDir(checkpoints).fit(points(3));
    Dl4jClassificationModel resumed =
        classifier(builtAt(now + 2))
            .setSeed(42)
            .setCheckpointDir(checkpoints)
            .setEpochs(2)
            .fit(points(3));

    assertThat(resumed.summary().resumedFromStep()).isEqualTo(1);
    assertThat(weightsOf(resumed).toFloatVector()).isEqualTo(whole.toFloatVector());
  }

  @Test
  void aFitWithNoSeedAtAllRepeatsItsBits() {
    long now = new NeuralNetConfiguration.Builder().getSeed();
    Dl4jClassifier first = classifier(builtAt(now)).setShuffle(true).setRanks(2);
    Dl4jClassifier second =
        first.copy(ParamMap.empty()).setNetwork(new MultiLayerNetwork(builtAt(now + 1)));
    assertThat(weightsOf(first.fit(points(3))).toFloatVector())
        .isEqualTo(weightsOf(second.fit(points(3))).toFloatVector());
  }

  @Test
  void theLearningRateReachesWrappedLayersAndBiases() {
    List<float[]> weights = new ArrayList<>();
    for (double configured : new double[] {0.5, 0.001}) {
      MultiLayerConfiguration recurrent =
          seeded()
              .updater(new Sgd(configured))
              .biasUpdater(new Sgd(configured))
              .list(
                  new LastTimeStep(new Bidirectional(new LSTM.Builder().nIn(1).nOut(2).build())),
                  new OutputLayer.Builder().nIn(4).nOut(3).build())
              .build();
      Dl4jClassifier classifier = classifier(recurrent).setInputShape(1, 3).setLearningRate(0.5);
      weights.add(weightsOf(classifier.fit(points(3))).toFloatVector());
    }
    assertThat(weights.get(1)).isEqualTo(weights.get(0));
  }

  /** Without the weights, the class 0 has three times the rows of the class 1 at the same point. */
  @Test
  void oneVsRestPassesOnTheWeights() {
    Dataset<Row> data =
        spark
            .range(0, 8, 1, 1)
            .selectExpr(
                "array(1d, 0, 0) as x", "double(id < 2) as label", "if(id < 2, 9d, 1d) as w")
            .withColumn("features", array_to_vector(col("x")));
    Dl4jClassifier binary =
        classifier(
                of(
                    seeded().updater(new Sgd(1)),
                    output(2, Activation.SOFTMAX, LossFunction.MCXENT)))
            .setEpochs(15);

    OneVsRestModel model = new OneVsRest().setClassifier(binary).setWeightCol("w").fit(data);

    Row row = model.transform(data).first();
    assertThat(row.<Double>getAs("prediction")).isEqualTo(1);
    // Each binary model's second raw score must be a margin, for the models to be comparable.
    double margin = Math.log(0.75 / 0.25) / 2;
    assertThat(row.<Vector>getAs("rawPrediction").toArray())
        .containsExactly(new double[] {-margin, margin}, within(0.01));
  }

  @Test
  void anIdThatIsNoRowOfTheEmbeddingIsRefusedInFitTransformAndPredict() {
    Dl4jClassifier classifier =
        classifier(
            seeded()
                .list(
                    new EmbeddingLayer.Builder().nIn(3).nOut(2).build(),
                    new OutputLayer.Builder().nIn(2).nOut(3).build())
                .build());
    Dataset<Row> fractions = points(3).selectExpr("label / 2 as features", "label");
    Dl4jClassificationModel model = classifier.fit(points(3).withColumn("features", col("label")));

    String message = "Column \"features\" holds 0.5";
    assertThatIllegalArgumentException()
        .isThrownBy(() -> classifier.fit(fractions))
        .withMessageContaining(message);
    assertThatThrownBy(() -> model.transform(fractions).collectAsList())
        .hasMessageContaining(message);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> model.predict(Vectors.dense(0.5)))
        .withMessageContaining(message);
  }
}
