package io.jccl.dl4j;

import io.jccl.dl4j.internal.ml.NetworkFile;
import io.jccl.dl4j.internal.ml.PredictionTask;
import io.jccl.ml.internal.estimator.EstimatorFit;
import io.jccl.ml.internal.rows.Schemas;
import io.jccl.ml.internal.stage.EarlyUid;
import io.jccl.ml.internal.stage.StageFolder;
import java.util.Objects;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.regression.Regressor;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.types.StructType;

/** A Spark ML regressor that trains a DL4J network, with one output, on several ranks. */
public final class Dl4jRegressor extends Regressor<Vector, Dl4jRegressor, Dl4jRegressionModel>
    implements Dl4jEstimator<Dl4jRegressor> {
  private static final long serialVersionUID = 1;

  private final String uid;

  /** Makes an estimator with a new uid. */
  public Dl4jRegressor() {
    this(Identifiable.randomUID("dl4jRegressor"));
  }

  /** Spark calls this to copy and to load. */
  public Dl4jRegressor(String uid) {
    this(new EarlyUid(uid));
  }

  private Dl4jRegressor(EarlyUid uid) {
    this.uid = uid.text();
    EstimatorFit.setDefaults(this);
  }

  public static MLReader<Dl4jRegressor> read() {
    return StageFolder.estimatorReader(Dl4jRegressor::largeInitialWeights, NetworkFile::read);
  }

  public static Dl4jRegressor load(String path) {
    return read().load(path);
  }

  @Override
  public String uid() {
    // Spark's constructors call this before the field is set, and EarlyUid holds the uid until
    // then.
    return Objects.requireNonNullElseGet(uid, EarlyUid::ofStageUnderConstruction);
  }

  /**
   * Trains the network. This replaces Spark's own method, which would misread a dot in a column's
   * name.
   *
   * @throws IllegalArgumentException if a Param, a column, a row or the network is invalid
   */
  @Override
  public Dl4jRegressionModel fit(Dataset<?> data) {
    transformSchema(data.schema());
    return copyValues(train(data).setParent(this), ParamMap.empty());
  }

  @Override
  public Dl4jRegressionModel train(Dataset<?> data) {
    return new Dl4jRegressionModel(
        new EarlyUid(uid), new NetworkFit<>(this, PredictionTask.REGRESSION).fit(data.toDF()));
  }

  @Override
  public StructType transformSchema(StructType schema) {
    new NetworkFit<>(this, PredictionTask.REGRESSION).check(schema);
    return Schemas.withNumber(schema, getPredictionCol());
  }

  @Override
  public Dl4jRegressor copy(ParamMap extra) {
    return defaultCopy(extra);
  }
}
