package io.jccl.dl4j;

import io.jccl.dl4j.internal.ml.NetworkFile;
import io.jccl.dl4j.internal.ml.PredictionTask;
import io.jccl.ml.internal.estimator.EstimatorFit;
import io.jccl.ml.internal.rows.Features;
import io.jccl.ml.internal.rows.Schemas;
import io.jccl.ml.internal.stage.EarlyUid;
import io.jccl.ml.internal.stage.StageFolder;
import io.jccl.ml.internal.transform.ClassColumns;
import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;
import org.apache.spark.ml.classification.ProbabilisticClassificationModel;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import scala.Tuple3;

/** The model that a {@link Dl4jClassifier} fits. */
public final class Dl4jClassificationModel
    extends ProbabilisticClassificationModel<Vector, Dl4jClassificationModel> implements Dl4jModel {
  private static final long serialVersionUID = 1;

  private final String uid;
  private final ModelContents contents;

  Dl4jClassificationModel(EarlyUid uid, ModelContents contents) {
    this.uid = uid.text();
    this.contents = contents;
    EstimatorFit.setDefaults(this);
  }

  public static MLReader<Dl4jClassificationModel> read() {
    return StageFolder.modelReader(
        Dl4jClassificationModel.class,
        NetworkFile::read,
        (uid, file) ->
            new Dl4jClassificationModel(
                new EarlyUid(uid), ModelContents.of(file, PredictionTask.CLASSIFICATION, null)));
  }

  /**
   * Reads a folder on any Hadoop file system.
   *
   * @throws IllegalArgumentException if the model is missing, damaged or of a later format
   */
  public static Dl4jClassificationModel load(String path) {
    return read().load(path);
  }

  @Override
  public MLWriter write() {
    return StageFolder.writer(this, contents.file());
  }

  @Override
  public String uid() {
    // Spark's constructors call this before the field is set, and EarlyUid holds the uid until
    // then.
    return Objects.requireNonNullElseGet(uid, EarlyUid::ofStageUnderConstruction);
  }

  @Override
  public Dl4jClassificationModel copy(ParamMap extra) {
    return copyValues(new Dl4jClassificationModel(new EarlyUid(uid), contents), extra)
        .setParent(parent());
  }

  public Dl4jClassificationModel setPredictionBatchSize(int value) {
    set(predictionBatchSize(), value);
    return this;
  }

  @Override
  public StructType transformSchema(StructType schema) {
    Features.of(schema, List.of(getFeaturesCol()), getInputShape());
    return Schemas.withClasses(schema, this, OptionalInt.of(numClasses()));
  }

  @Override
  public Dataset<Row> transform(Dataset<?> data) {
    double[] thresholds = isDefined(thresholds()) ? getThresholds() : new double[0];
    if (thresholds.length > 0 && thresholds.length != numClasses()) {
      throw new IllegalArgumentException(
          "There are %d thresholds for %d classes".formatted(thresholds.length, numClasses()));
    }
    return contents.transform(
        this,
        data,
        new ClassColumns(
            contents.meaning(),
            !getRawPredictionCol().isEmpty(),
            !getProbabilityCol().isEmpty(),
            !getPredictionCol().isEmpty(),
            thresholds));
  }

  @Override
  public Vector predictRaw(Vector features) {
    return Vectors.dense(contents.meaning().rawOf(contents.outputsFor(this, features)));
  }

  @Override
  public Vector raw2probabilityInPlace(Vector raw) {
    return Vectors.dense(contents.meaning().probabilitiesOf(raw.toArray()));
  }

  @Override
  public int numClasses() {
    return Math.max(2, contents.file().outputs());
  }

  @Override
  public int numFeatures() {
    return contents.file().features();
  }

  @Override
  public MultiLayerNetwork multiLayerNetwork() {
    return contents.network(MultiLayerNetwork.class);
  }

  @Override
  public ComputationGraph computationGraph() {
    return contents.network(ComputationGraph.class);
  }

  @Override
  public boolean hasSummary() {
    return contents.summary() != null;
  }

  @Override
  public TrainingSummary summary() {
    return contents.requireSummary();
  }

  /**
   * Internal to Spark. The superclasses declare this method with generic return types that conflict
   * in Java, and only an override with a raw type satisfies both.
   */
  @Override
  @SuppressWarnings({"rawtypes", "unchecked"})
  public Tuple3 findSummaryModel() {
    return super.findSummaryModel();
  }
}
