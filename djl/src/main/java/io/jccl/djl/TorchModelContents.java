package io.jccl.djl;

import io.jccl.djl.internal.ml.TorchModelFile;
import io.jccl.djl.internal.ml.TrainedTorchNetwork;
import io.jccl.ml.internal.transform.Head;
import io.jccl.ml.internal.transform.Inference;
import io.jccl.training.TrainingReport;
import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * All that a Spark model holds besides its Params. The model's copies share it.
 *
 * @param summary null if the model was loaded, or was not trained by a fit
 */
record TorchModelContents(
    TorchModelFile file, Inference inference, @Nullable TrainingReport summary)
    implements Serializable {
  static TorchModelContents of(
      TorchModelFile file, boolean classifier, @Nullable TrainingReport summary) {
    List<Head> heads = file.signature().headsOf(classifier);
    heads.forEach(Head::requireOutputForEachTarget);
    var trained = new TrainedTorchNetwork(file, heads);
    return new TorchModelContents(file, new Inference(trained), summary);
  }

  TrainingReport requireSummary() {
    if (summary == null) {
      throw new IllegalStateException(
          "This model was loaded or made from a network, and a summary is not saved");
    }
    return summary;
  }
}
