package io.jccl.dl4j.internal.ml;

import io.jccl.dl4j.internal.network.Graph;
import io.jccl.dl4j.internal.network.HostArrays;
import io.jccl.dl4j.internal.network.Layers;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.ml.internal.rows.IdRange;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.conf.layers.FeedForwardLayer;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.graph.vertex.GraphVertex;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Finds the features that a network takes as ids, by which an embedding layer looks up its rows.
 * Unlike a measurement an id cannot be rounded, as its neighbour means something else.
 */
final class EmbeddingIds {

  /** The array has an entry for each feature, or no entries if the network has no embedding. */
  private final @Nullable IdRange[] ranges;

  /** Finds the ids among the features of a row of this shape. */
  EmbeddingIds(Network network, int[] shape) {
    List<Layer> embeddings = network.layers().stream().filter(Layers::isEmbedding).toList();
    int width = IntStream.of(shape).reduce(1, Math::multiplyExact);
    ranges = new IdRange[embeddings.isEmpty() ? 0 : width];
    for (Layer embedding : embeddings) {
      long rows = ((FeedForwardLayer) Layers.configurationOf(embedding)).getNIn();
      if (network instanceof Graph graph) {
        String name = embedding.conf().getLayer().getLayerName();
        String source = sourcesOf(name, graph.model()).get(0);
        trace(rows, shape, features -> outputOf(source, graph.model(), features));
      } else if (embedding.getIndex() == 0) {
        trace(rows, shape, features -> features);
      }
    }
  }

  /**
   * Finds out which features reach an embedding whose table has {@code rows} rows. {@code path}
   * computes the embedding's input from the features, and is run on all zeros, all ones, and the
   * features' own indexes. It may select features and add a constant. A feature that it scales or
   * combines with others does not count as an id, since the network computes the id from it.
   */
  private void trace(long rows, int[] shape, Function<INDArray, @Nullable INDArray> path) {
    long[] oneRow = IntStream.concat(IntStream.of(1), IntStream.of(shape)).asLongStream().toArray();
    INDArray positions =
        Nd4j.createFromArray(IntStream.range(0, ranges.length).asDoubleStream().toArray())
            .reshape(oneRow);
    INDArray fromZeros = path.apply(positions.mul(0));
    if (fromZeros == null) {
      return;
    }
    double[] shifts = valuesOf(fromZeros);
    double[] fromOnes = valuesOf(path.apply(positions.mul(0).addi(1)));
    double[] fromPositions = valuesOf(path.apply(positions));
    // A graph vertex may cast the ids to the network's type, so the range ends at the largest whole
    // number up to which that type is exact.
    long lastRow =
        Math.min(rows - 1, IdRange.largestExactIn(HostArrays.typeOf(fromZeros.dataType())));
    var features = new IdRange(0, ranges.length - 1);
    for (int i = 0; i < shifts.length; i++) {
      long shift = (long) shifts[i];
      double position = fromPositions[i] - shift;
      if (shift == shifts[i] && fromOnes[i] == shift + 1 && features.holds(position)) {
        narrow((int) position, new IdRange(-shift, lastRow - shift));
      }
    }
  }

  private void narrow(int position, IdRange range) {
    IdRange known = Objects.requireNonNullElse(ranges[position], range);
    ranges[position] =
        new IdRange(Math.max(known.least(), range.least()), Math.min(known.most(), range.most()));
  }

  private static double[] valuesOf(@Nullable INDArray array) {
    return Objects.requireNonNull(array).dup('c').data().asDouble();
  }

  /** Returns what a vertex of a graph puts out, or null if that depends on a layer. */
  private static @Nullable INDArray outputOf(
      String name, ComputationGraph graph, INDArray features) {
    GraphVertex vertex = graph.getVertex(name);
    if (vertex.isInputVertex()) {
      return features;
    }
    if (vertex.hasLayer() || vertex.numParams() > 0) {
      return null;
    }
    List<String> sources = sourcesOf(name, graph);
    INDArray[] inputs = new INDArray[sources.size()];
    for (int i = 0; i < inputs.length; i++) {
      inputs[i] = outputOf(sources.get(i), graph, features);
      if (inputs[i] == null) {
        return null;
      }
    }
    vertex.setInputs(inputs);
    try {
      return vertex.doForward(false, LayerWorkspaceMgr.noWorkspaces());
    } finally {
      vertex.clear();
    }
  }

  private static List<String> sourcesOf(String vertex, ComputationGraph graph) {
    return Objects.requireNonNull(graph.getConfiguration().getVertexInputs().get(vertex));
  }

  @Nullable IdRange[] ranges() {
    return ranges;
  }
}
