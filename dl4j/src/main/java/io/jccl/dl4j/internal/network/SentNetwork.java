package io.jccl.dl4j.internal.network;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Stands for a network in Java serialization. DL4J's own {@code readObject} leaves a network's
 * listeners null, so that it cannot train, and forgets a graph's iteration count.
 */
final class SentNetwork implements Serializable {
  private static final long serialVersionUID = 1;

  private transient Model network;

  private SentNetwork(Model network) {
    this.network = network;
  }

  /** Implements {@link SerialForms#of} for an object of DL4J's or ND4J's. */
  static @Nullable Serializable formOf(Object object) {
    if (object instanceof MultiLayerNetwork || object instanceof ComputationGraph) {
      return new SentNetwork((Model) object);
    }
    return object instanceof INDArray array ? array : null;
  }

  private void writeObject(ObjectOutputStream out) throws IOException {
    var file = new ByteArrayOutputStream();
    // Making a Network of it puts pre-trained embeddings in the order in which DL4J will read them
    // back.
    Network ordered =
        network instanceof ComputationGraph graph
            ? new Graph(graph)
            : new LayerStack((MultiLayerNetwork) network);
    ModelSerializer.writeModel(ordered.model(), file, /* saveUpdater= */ true);
    out.writeBoolean(network instanceof ComputationGraph);
    out.writeInt(file.size());
    file.writeTo(out);
  }

  private void readObject(ObjectInputStream in) throws IOException {
    boolean isGraph = in.readBoolean();
    var file = new ByteArrayInputStream(in.readNBytes(in.readInt()));
    network =
        isGraph
            ? ModelSerializer.restoreComputationGraph(file)
            : ModelSerializer.restoreMultiLayerNetwork(file);
  }

  private Object readResolve() {
    return network;
  }
}
