package io.jccl.dl4j;

import io.jccl.dl4j.internal.data.Features;
import io.jccl.dl4j.internal.ml.EarlyUid;
import io.jccl.dl4j.internal.ml.Head;
import io.jccl.dl4j.internal.ml.Inference;
import io.jccl.dl4j.internal.ml.Link;
import io.jccl.dl4j.internal.ml.Schemas;
import io.jccl.dl4j.internal.ml.StageFolder;
import java.util.List;
import java.util.Objects;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.regression.RegressionModel;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;

/** What a {@link Dl4jRegressor} has learnt. */
public final class Dl4jRegressionModel extends RegressionModel<Vector, Dl4jRegressionModel>
    implements Dl4jModel {
  private static final long serialVersionUID = 1;

  private final String uid;
  private final Learnt learnt;

  Dl4jRegressionModel(EarlyUid uid, Learnt learnt) {
    this.uid = uid.text();
    this.learnt = learnt;
    Fitting.setDefaults(this);
  }

  public static MLReader<Dl4jRegressionModel> read() {
    return StageFolder.modelReader(
        Dl4jRegressionModel.class,
        (uid, file) ->
            new Dl4jRegressionModel(
                new EarlyUid(uid), new Learnt(new Inference(file, Head.NUMBER), null)));
  }

  /**
   * Reads a folder on any Hadoop file system.
   *
   * @throws IllegalArgumentException if the model is missing, damaged or of a later format
   */
  public static Dl4jRegressionModel load(String path) {
    return read().load(path);
  }

  @Override
  public MLWriter write() {
    return StageFolder.writer(this, learnt.file());
  }

  @Override
  public String uid() {
    return Objects.requireNonNullElseGet(uid, EarlyUid::ofStageUnderConstruction);
  }

  @Override
  public Dl4jRegressionModel copy(ParamMap extra) {
    return copyValues(new Dl4jRegressionModel(new EarlyUid(uid), learnt), extra)
        .setParent(parent());
  }

  public Dl4jRegressionModel setPredictionBatchSize(int value) {
    set(predictionBatchSize(), value);
    return this;
  }

  @Override
  public StructType transformSchema(StructType schema) {
    Features.of(schema, List.of(getFeaturesCol()), getInputShape());
    return Schemas.withNumber(schema, getPredictionCol());
  }

  @Override
  public Dataset<Row> transform(Dataset<?> data) {
    Link link = learnt.link();
    return learnt.transform(this, data, outputs -> List.of(link.numberOf(outputs)));
  }

  @Override
  public double predict(Vector features) {
    return learnt.link().numberOf(learnt.outputsFor(this, features));
  }

  @Override
  public int numFeatures() {
    return learnt.file().features();
  }

  @Override
  public MultiLayerNetwork multiLayerNetwork() {
    return learnt.network(MultiLayerNetwork.class);
  }

  @Override
  public ComputationGraph computationGraph() {
    return learnt.network(ComputationGraph.class);
  }

  @Override
  public boolean hasSummary() {
    return learnt.summary() != null;
  }

  @Override
  public TrainingSummary summary() {
    return learnt.requireSummary();
  }
}
