package io.jccl.djl;

import io.jccl.djl.internal.ml.TorchModelFile;
import io.jccl.djl.internal.ml.TrainedTorchNetwork;
import io.jccl.ml.internal.transform.Inference;
import io.jccl.ml.internal.transform.OutputMeaning;
import io.jccl.training.TrainingReport;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/**
 * All that a Spark model holds besides its Params. The model's copies share it.
 *
 * @param summary null if the model was loaded
 */
record TorchModelContents(
    TorchModelFile file, Inference inference, @Nullable TrainingReport summary)
    implements Serializable {
  static TorchModelContents of(
      TorchModelFile file, boolean classifies, @Nullable TrainingReport summary) {
    OutputMeaning ofClasses = file.outputs() == 1 ? OutputMeaning.SIGMOID : OutputMeaning.SOFTMAX;
    var trained = new TrainedTorchNetwork(file, classifies ? ofClasses : OutputMeaning.VALUE);
    return new TorchModelContents(file, new Inference(trained), summary);
  }

  TrainingReport requireSummary() {
    if (summary == null) {
      throw new IllegalStateException("This model was loaded, and a summary is not saved");
    }
    return summary;
  }
}
