package io.jccl.dl4j;

import io.jccl.dl4j.internal.ml.Inference;
import io.jccl.dl4j.internal.ml.Link;
import io.jccl.dl4j.internal.ml.NetworkFile;
import java.io.Serializable;
import java.util.Arrays;
import org.apache.spark.ml.PredictionModel;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.deeplearning4j.nn.api.Model;
import org.jspecify.annotations.Nullable;

/**
 * All that a model holds beside its Params. Its copies share it.
 *
 * @param summary null if the model was loaded
 */
record Learnt(Inference inference, @Nullable TrainingSummary summary) implements Serializable {
  NetworkFile file() {
    return inference.file();
  }

  Link link() {
    return inference.link();
  }

  <N extends Model> N network(Class<N> kind) {
    Model network = file().network().model();
    if (!kind.isInstance(network)) {
      throw new IllegalStateException(
          "The model's network is a %s, not a %s"
              .formatted(network.getClass().getSimpleName(), kind.getSimpleName()));
    }
    return kind.cast(network);
  }

  TrainingSummary requireSummary() {
    if (summary == null) {
      throw new IllegalStateException("This model was loaded, and a summary is not saved");
    }
    return summary;
  }

  <M extends PredictionModel<Vector, M> & Dl4jModel> double[] outputsFor(M model, Vector features) {
    return inference.outputsFor(features, model.getFeaturesCol(), model.getInputShape());
  }

  <M extends PredictionModel<Vector, M> & Dl4jModel> Dataset<Row> transform(
      M model, Dataset<?> data, Inference.Outputs outputs) {
    StructField[] all = model.transformSchema(data.schema()).fields();
    StructField[] added = Arrays.copyOfRange(all, data.schema().size(), all.length);
    if (added.length == 0) {
      return data.toDF();
    }
    return inference.transform(
        data.toDF(),
        new StructType(added),
        model.getFeaturesCol(),
        model.getInputShape(),
        model.getPredictionBatchSize(),
        outputs);
  }
}
