package io.jccl.dl4j;

import io.jccl.dl4j.internal.ml.NetworkFile;
import io.jccl.dl4j.internal.ml.PredictionTask;
import io.jccl.dl4j.internal.ml.TrainedNetwork;
import io.jccl.ml.internal.transform.Inference;
import io.jccl.ml.internal.transform.OutputMeaning;
import java.io.Serializable;
import org.apache.spark.ml.PredictionModel;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.deeplearning4j.nn.api.Model;
import org.jspecify.annotations.Nullable;

/**
 * All that a Spark model holds besides its Params. The model's copies share it.
 *
 * @param summary null if the model was loaded
 */
record ModelContents(TrainedNetwork trained, Inference inference, @Nullable TrainingSummary summary)
    implements Serializable {
  static ModelContents of(
      NetworkFile file, PredictionTask task, @Nullable TrainingSummary summary) {
    var trained = TrainedNetwork.of(file, task);
    return new ModelContents(trained, new Inference(trained), summary);
  }

  NetworkFile file() {
    return trained.file();
  }

  OutputMeaning meaning() {
    return trained.meaning();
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
    return inference.transform(
        data,
        model.transformSchema(data.schema()),
        model.getFeaturesCol(),
        model.getInputShape(),
        model.getPredictionBatchSize(),
        outputs);
  }
}
