package io.jccl.dl4j;

import io.jccl.dl4j.internal.ml.NetworkFile;
import io.jccl.ml.RegressionCols;
import io.jccl.ml.internal.estimator.EstimatorFit;
import io.jccl.ml.internal.stage.EarlyUid;
import io.jccl.ml.internal.stage.StageFolder;
import java.util.Objects;
import org.apache.spark.ml.classification.ProbabilisticClassifier;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.types.StructType;

/**
 * A Spark ML classifier that trains a DL4J network on several ranks. The network has an output for
 * each class, or one output for two. Labels count from 0.
 */
public final class Dl4jClassifier
    extends ProbabilisticClassifier<Vector, Dl4jClassifier, Dl4jClassificationModel>
    implements Dl4jEstimator<Dl4jClassifier>, RegressionCols<Dl4jClassifier> {
  private static final long serialVersionUID = 1;

  private final String uid;

  /** Makes an estimator with a new uid. */
  public Dl4jClassifier() {
    this(Identifiable.randomUID("dl4jClassifier"));
  }

  /** Spark calls this to copy and to load. */
  public Dl4jClassifier(String uid) {
    this(new EarlyUid(uid));
  }

  private Dl4jClassifier(EarlyUid uid) {
    this.uid = uid.text();
    EstimatorFit.setDefaults(this);
  }

  public static MLReader<Dl4jClassifier> read() {
    return StageFolder.estimatorReader(Dl4jClassifier::largeInitialWeights, NetworkFile::read);
  }

  public static Dl4jClassifier load(String path) {
    return read().load(path);
  }

  @Override
  public String uid() {
    // Spark's constructors call this before the field is set. EarlyUid holds the uid until then.
    return Objects.requireNonNullElseGet(uid, EarlyUid::ofStageUnderConstruction);
  }

  /**
   * Trains the network. This replaces Spark's own method, which would misread a dot in a column's
   * name.
   *
   * @throws IllegalArgumentException if a Param, a column, a row or the network is invalid
   */
  @Override
  public Dl4jClassificationModel fit(Dataset<?> data) {
    transformSchema(data.schema());
    return copyValues(train(data).setParent(this), ParamMap.empty());
  }

  @Override
  public Dl4jClassificationModel train(Dataset<?> data) {
    return new Dl4jClassificationModel(new EarlyUid(uid), new NetworkFit<>(this).fit(data.toDF()));
  }

  /**
   * Returns the network as a model with these Params, without training it.
   *
   * @param example shows by its first row what the feature columns hold
   * @throws IllegalArgumentException if the network does not take that row
   */
  public Dl4jClassificationModel toModel(Dataset<?> example) {
    ModelContents contents = new NetworkFit<>(this).withoutTraining(example.toDF());
    return copyValues(
        new Dl4jClassificationModel(new EarlyUid(uid), contents).setParent(this), ParamMap.empty());
  }

  @Override
  public StructType transformSchema(StructType schema) {
    return new NetworkFit<>(this).transformSchema(schema);
  }

  @Override
  public Dl4jClassifier copy(ParamMap extra) {
    return defaultCopy(extra);
  }
}
