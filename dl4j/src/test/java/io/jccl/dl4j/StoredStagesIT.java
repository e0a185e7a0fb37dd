package io.jccl.dl4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.ml.Pipeline;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.ml.feature.VectorAssembler;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.Params;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/**
 * Opens an estimator, a Pipeline and a PipelineModel that JCCL 0.1.0 saved. The expected values
 * were recorded from that release. The folders stand for users' files and are never saved again.
 */
class StoredStagesIT {
  private static final float[] INITIAL_WEIGHTS = {
    -0.60681885f,
    -1.4113946f,
    -0.6258747f,
    0.5777826f,
    0.6541869f,
    -1.0225345f,
    0,
    0,
    0,
    0.1808924f,
    1.7437456f,
    -0.4676047f,
    1.2550998f,
    0.037127886f,
    0.5282934f,
    -1.9374181f,
    1.0309598f,
    -1.6446242f,
    0,
    0,
    0
  };
  private static final float[] CLASSIFIER_WEIGHTS = {
    -1.3228886f, -0.6634689f, -1.3615556f, 0.07862927f, 0.112609066f, -0.42568034f, 0.6238615f,
    -0.4517462f, 0.4585086f, 1.0395846f, 2.5269816f, -1.0522908f, 0.88032067f, 0.21094131f,
    -0.06438106f, -2.2507977f, 0.2782842f, -0.94786453f, 0.23217455f, 0.3464638f, -0.38331634f
  };
  private static final float[] REGRESSOR_WEIGHTS = {2.9824207f, -0.3415343f, -0.25760835f};

  private static final String CLASSIFIER_PARAMS =
      """
      {batchSize=5, batchesPerStep=2, checkpointInterval=7, compression="bfloat16", epochs=6, \
      featuresCol="xy", inputShape=[2], labelCol="kind", learningRate=0.05, maxRestarts=2, \
      maxSkippedSteps=1, memoryBudget=4096, minImprovement=1.0E-4, \
      options=["HCCL_DETERMINISTIC=strict"], overlap=true, patience=4, predictionBatchSize=7, \
      predictionCol="guess", probabilityCol="chances", ranks=2, rawPredictionCol="scores", \
      seed=11, shardUpdater=false, showProgress=false, shuffle=false, thresholds=[0.3,0.3,0.4], \
      validationIndicatorCol="check", weightCol="w"}""";
  private static final String REGRESSOR_PARAMS =
      """
      {batchSize=6, epochs=4, featuresCol="xy", labelCol="amount", \
      options=["HCCL_DETERMINISTIC=strict"], predictionCol="estimate", seed=7, showProgress=false}""";

  private static SparkSession spark;

  @BeforeAll
  static void start() throws IOException {
    spark = Fits.inThisProcess().getOrCreate();
  }

  @AfterAll
  static void stop() {
    spark.stop();
  }

  private static String fixture(String name) throws URISyntaxException {
    return Path.of(StoredStagesIT.class.getResource("/fixtures/" + name).toURI()).toString();
  }

  /** The Params that are set, but for the network and the listeners. */
  @SuppressWarnings("unchecked")
  private static String settingsOf(Params stage) {
    Map<String, String> values = new TreeMap<>();
    for (Param<?> each : stage.params()) {
      var param = (Param<Object>) each;
      if (stage.isSet(param) && !param.name().matches("configuration|initialWeights|.*isteners")) {
        values.put(param.name(), param.jsonEncode(stage.getOrDefault(param)));
      }
    }
    return values.toString();
  }

  private static void assertIsTheSavedClassifier(Dl4jClassifier classifier) {
    assertThat(classifier.uid()).isEqualTo("classifier");
    assertThat(settingsOf(classifier)).isEqualTo(CLASSIFIER_PARAMS);
    Vector weights = classifier.getInitialWeights();
    assertThat(weights.size()).isEqualTo(INITIAL_WEIGHTS.length);
    for (int i = 0; i < INITIAL_WEIGHTS.length; i++) {
      assertThat(weights.apply(i)).isEqualTo(INITIAL_WEIGHTS[i]);
    }
  }

  @Test
  void anEstimatorOpensWithItsParamsAndWeights() throws URISyntaxException {
    assertIsTheSavedClassifier(Dl4jClassifier.load(fixture("estimator-format-1")));
  }

  /** The tolerance allows for gradients that another processor rounds otherwise to bfloat16. */
  @Test
  void aPipelineOpensAndFitsTheModelThatItFittedThen() throws URISyntaxException {
    Pipeline pipeline = Pipeline.load(fixture("pipeline-format-1"));
    assertIsTheSavedClassifier((Dl4jClassifier) pipeline.getStages()[1]);
    assertThat(settingsOf(pipeline.getStages()[2])).isEqualTo(REGRESSOR_PARAMS);
    Dataset<Row> data =
        spark
            .range(0, 60, 1, 2)
            .selectExpr(
                "id div 20 - 1 + id % 4 / 10 as x",
                "id % 3 / 3 as y",
                "int(id div 20) as kind",
                "1 + id % 2 as w",
                "id % 5 = 0 as check")
            .selectExpr("*", "3 * x - y as amount");

    PipelineModel fitted = pipeline.fit(data);

    assertThat(((Dl4jModel) fitted.stages()[1]).multiLayerNetwork().params().toFloatVector())
        .containsExactly(CLASSIFIER_WEIGHTS, within(0.02f));
    assertThat(((Dl4jModel) fitted.stages()[2]).computationGraph().params().toFloatVector())
        .containsExactly(REGRESSOR_WEIGHTS, within(1e-4f));
  }

  @Test
  void aPipelineModelOpensAndPredictsAsItDidThen() throws URISyntaxException {
    PipelineModel fitted = PipelineModel.load(fixture("pipeline-model-format-1"));
    var classifier = (Dl4jClassificationModel) fitted.stages()[1];
    var regressor = (Dl4jRegressionModel) fitted.stages()[2];
    assertThat(((VectorAssembler) fitted.stages()[0]).getInputCols()).containsExactly("x", "y");
    assertThat(settingsOf(classifier)).isEqualTo(CLASSIFIER_PARAMS);
    assertThat(settingsOf(regressor)).isEqualTo(REGRESSOR_PARAMS);
    assertThat(classifier.multiLayerNetwork().params().toFloatVector())
        .containsExactly(CLASSIFIER_WEIGHTS);
    assertThat(regressor.computationGraph().params().toFloatVector())
        .containsExactly(REGRESSOR_WEIGHTS);

    Row row = fitted.transform(spark.range(1).selectExpr("1.1d as x", "0d as y")).first();

    assertThat(row.<Vector>getAs("scores").toArray())
        .containsExactly(new double[] {-3.4543872, -0.4895177, 0.3856040}, within(1e-5));
    assertThat(row.<Vector>getAs("chances").toArray())
        .containsExactly(new double[] {0.0149438, 0.2897934, 0.6952628}, within(1e-5));
    assertThat(row.<Double>getAs("guess")).isEqualTo(2);
    assertThat(row.<Double>getAs("estimate")).isCloseTo(3.0230544, within(1e-5));
  }
}
