package io.jccl.dl4j.internal.ml;

import io.jccl.dl4j.internal.network.Configurations;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.replica.Nd4jThreads;
import io.jccl.dl4j.internal.replica.NetworkArray;
import io.jccl.ml.internal.rows.ModelProbe;
import io.jccl.ml.internal.transform.Head;
import io.jccl.ml.internal.transform.OutputMeaning;
import io.jccl.ml.internal.transform.TrainedModel;
import io.jccl.ml.internal.transform.TrainedModel.Loader;
import io.jccl.ml.internal.transform.WeightsBroadcast;
import io.jccl.training.internal.model.CoreCounts;
import io.jccl.training.internal.state.StateArray;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.ConcurrentMap;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.shade.guava.cache.CacheBuilder;

/** A trained DL4J network, as {@code transform} and {@code predict} use it. */
public record TrainedNetwork(NetworkFile file, List<Head> heads, List<OutputMeaning> meanings)
    implements TrainedModel {
  /** An executor's tasks share one array of weights, which is freed when none of them holds it. */
  private static final ConcurrentMap<UUID, INDArray> RECEIVED =
      CacheBuilder.newBuilder().weakValues().<UUID, INDArray>build().asMap();

  /**
   * Finds out what the network's outputs mean.
   *
   * @throws IllegalArgumentException if they do not suit the kind of model
   */
  public static TrainedNetwork of(NetworkFile file, boolean classifier) {
    Network network = Configurations.build(file.configuration(), file.weights());
    List<Head> heads = file.signature().headsOf(classifier);
    return new TrainedNetwork(file, heads, OutputMeanings.of(network, heads));
  }

  @Override
  public int features() {
    return file.signature().features();
  }

  @Override
  public StateArray weights() {
    return new NetworkArray(file.weights());
  }

  @Override
  public ModelProbe newProbe() {
    return loader().probeOn(file.weights());
  }

  @Override
  public NetworkLoader loader() {
    return new NetworkLoader(
        file.configuration(), file.weights().dataType(), file.weights().length(), meanings);
  }

  /** Builds the network on weights that it does not copy. */
  public record NetworkLoader(
      String configuration, DataType type, long weightCount, List<OutputMeaning> meanings)
      implements Loader {
    @Override
    public ModelProbe load(WeightsBroadcast weights, CoreCounts cores) {
      Nd4jThreads.limitTo(cores);
      return probeOn(RECEIVED.computeIfAbsent(weights.id(), unused -> receive(weights)));
    }

    private INDArray receive(WeightsBroadcast broadcast) {
      INDArray weights = Nd4j.createUninitializedDetached(type, weightCount);
      broadcast.readInto(new NetworkArray(weights));
      return weights;
    }

    private ModelProbe probeOn(INDArray weights) {
      Network network = Configurations.build(configuration, weights);
      // The last activation is applied later, in doubles. In floats, many probabilities would
      // round to 1, and those rows could no longer be ranked.
      for (int i = 0; i < meanings.size(); i++) {
        if (meanings.get(i) == OutputMeaning.SOFTMAX || meanings.get(i) == OutputMeaning.SIGMOID) {
          LastActivation.of(network, i).remove();
        }
      }
      return new NetworkProbe(network);
    }

    @Override
    public String toString() {
      return "DL4J network";
    }
  }
}
