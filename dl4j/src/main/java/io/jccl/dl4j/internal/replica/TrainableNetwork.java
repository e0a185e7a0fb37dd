package io.jccl.dl4j.internal.replica;

import io.jccl.dl4j.internal.network.HostArrays;
import io.jccl.dl4j.internal.network.LayerParameter;
import io.jccl.dl4j.internal.network.Layers;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.replica.NetworkReplica.NetworkFactory;
import io.jccl.training.internal.model.EmbeddingTable;
import io.jccl.training.internal.model.Replica;
import io.jccl.training.internal.model.TrainableModel;
import io.jccl.training.internal.model.TrainableModel.BatchNormScope;
import io.jccl.training.internal.report.FitDescription.LayerRow;
import io.jccl.training.internal.report.FitDescription.ModelDescription;
import io.jccl.training.internal.state.ModelState;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.conf.RNNFormat;
import org.deeplearning4j.nn.conf.layers.RnnLossLayer;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.IUpdater;

/** The user's DL4J network, as the trainer sees it on the driver. */
public record TrainableNetwork(Network network) implements TrainableModel {
  /** ND4J's own updaters and regularisation work value by value, so they can be sharded. */
  private static final String ND4J_OWN = "org.nd4j.linalg.learning.";

  /** Refuses a network that the trainer cannot train. */
  public TrainableNetwork {
    HostArrays.requireCpu(Nd4j.getExecutioner().type());
    network.requireSyncable();
    for (Layer layer : network.layers()) {
      if (Layers.configurationOf(layer) instanceof RnnLossLayer loss
          && loss.getRnnDataFormat() == RNNFormat.NWC) {
        throw new IllegalArgumentException(
            "DL4J's RnnLossLayer leaves the labels out of its loss under RNNFormat.NWC. Use NCW, or an RnnOutputLayer.");
      }
    }
  }

  @Override
  public Replica.Factory replicaFactory() {
    INDArray weights = network.model().params();
    return new NetworkFactory(
        network.kind(),
        configuration(),
        weights.dataType(),
        weights.length(),
        listenersOf(network));
  }

  private static List<TrainingListener> listenersOf(Network network) {
    for (TrainingListener listener : network.listeners()) {
      if (!(listener instanceof Serializable)) {
        throw new IllegalArgumentException(
            ("The network's listeners run on rank 0, but %s is not Serializable. Remove it, or"
                    + " follow training on the driver with onProgress.")
                .formatted(listener.getClass().getName()));
      }
    }
    return List.copyOf(network.listeners());
  }

  @Override
  public String configuration() {
    return network.configuration();
  }

  @Override
  public ModelDescription describe() {
    List<LayerParameter> parameters = LayerParameter.allOf(network);
    String kind = network.kind() == Network.Kind.GRAPH ? "ComputationGraph" : "MultiLayerNetwork";
    return new ModelDescription(
        kind + " of " + network.model().params().dataType(),
        network.layers().stream().map(layer -> rowOf(layer, parameters)).toList());
  }

  private static LayerRow rowOf(Layer layer, List<LayerParameter> parameters) {
    String name = String.valueOf(layer.getConfig().getLayerName());
    return new LayerRow(
        name,
        layer.conf().getLayer().getClass().getSimpleName(),
        layer.numParams(),
        parameters.stream()
            .filter(each -> name.equals(each.layer().getConfig().getLayerName()))
            .map(each -> describe(each.updater()))
            .distinct()
            .collect(Collectors.joining(", ")));
  }

  private static String describe(IUpdater updater) {
    String name = updater.getClass().getSimpleName();
    return updater.hasLearningRate() ? name + " from " + updater.getLearningRate(0, 0) : name;
  }

  @Override
  public long seed() {
    return network.model().conf().getSeed();
  }

  @Override
  public boolean hasListeners() {
    return !network.listeners().isEmpty();
  }

  @Override
  public Optional<String> obstacleToSharding() {
    return LayerParameter.allOf(network).stream()
        .flatMap(each -> Stream.concat(Stream.of(each.updater()), each.regularisation().stream()))
        .map(each -> each.getClass().getName())
        .filter(name -> !name.startsWith(ND4J_OWN))
        .findFirst()
        .map(
            "shardUpdater takes ND4J's own updaters and regularisation, but the network has "
                ::concat);
  }

  @Override
  public BatchNormScope batchNormScope() {
    return SyncBatchNorm.layersOf(network).isEmpty()
        ? BatchNormScope.NONE
        : BatchNormScope.ALL_RANKS;
  }

  @Override
  public List<EmbeddingTable> embeddings() {
    return EmbeddingGradient.tablesOf(network);
  }

  @Override
  public double[] weights(long start, int length) {
    try (INDArray piece = Nd4j.createUninitialized(DataType.DOUBLE, length)) {
      piece.assign(HostArrays.slice(network.model().params(), start, start + length));
      double[] values = new double[length];
      ByteBuffer bytes = piece.data().asNio().duplicate().clear().order(ByteOrder.nativeOrder());
      bytes.asDoubleBuffer().get(values);
      return values;
    }
  }

  @Override
  public ModelState state(boolean withOptimizer) {
    INDArray updater = withOptimizer || network.hasUpdater() ? network.updaterState() : null;
    return new ModelState(
        network, new NetworkArray(network.model().params()), new NetworkArray(updater));
  }
}
