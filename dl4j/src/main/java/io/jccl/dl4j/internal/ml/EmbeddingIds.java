package io.jccl.dl4j.internal.ml;

import io.jccl.dl4j.internal.network.Graph;
import io.jccl.dl4j.internal.network.HostArrays;
import io.jccl.dl4j.internal.network.Layers;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.TensorLayouts;
import io.jccl.ml.internal.rows.IdRange;
import io.jccl.training.internal.rows.Batch;
import io.jccl.training.internal.rows.BatchTensor;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.conf.layers.FeedForwardLayer;
import org.deeplearning4j.nn.graph.vertex.GraphVertex;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Finds the features that a network takes as ids, by which an embedding layer looks up its rows. An
 * id must reach the layer exactly, since a rounded one would select another row.
 */
final class EmbeddingIds {

  /** The array has an entry for each feature, or no entries if the network has no embedding. */
  private final @Nullable IdRange[] ranges;

  private final TensorLayouts layouts;
  private final Batch row;
  private final int input;

  /** Finds the ids among the features of one input of a row. */
  EmbeddingIds(Network network, TensorLayouts layouts, Batch row, int input) {
    this.layouts = layouts;
    this.row = row;
    this.input = input;
    List<Layer> embeddings =
        network.layersAfter(input).stream().filter(Layers::isEmbedding).toList();
    BatchTensor tensor = row.inputs().get(input);
    ranges = new IdRange[embeddings.isEmpty() ? 0 : tensor.steps() * tensor.format().width()];
    for (Layer embedding : embeddings) {
      long rows = ((FeedForwardLayer) Layers.configurationOf(embedding)).getNIn();
      if (network instanceof Graph graph) {
        String source = graph.sourcesOf(embedding.conf().getLayer().getLayerName()).get(0);
        trace(rows, features -> outputOf(source, graph, features));
      } else if (embedding.getIndex() == 0) {
        trace(rows, features -> features);
      }
    }
  }

  private INDArray asInput(int index, INDArray values) {
    BatchTensor tensor = row.inputs().get(index);
    return layouts.toInput(index, tensor.format(), values.reshape(tensor.shape())).dup('c');
  }

  /**
   * Finds out which features reach an embedding whose table has {@code rows} rows. {@code path}
   * computes the embedding's input from the features, and is run on all zeros, all ones, and the
   * features' own indexes. It may select features and add a constant. A feature that it scales or
   * combines with others does not count as an id, since the network computes the id from it.
   */
  private void trace(long rows, Function<INDArray, @Nullable INDArray> path) {
    INDArray positions =
        asInput(
            input,
            Nd4j.createFromArray(IntStream.range(0, ranges.length).asDoubleStream().toArray()));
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

  /**
   * Returns what a vertex of a graph puts out while its other inputs are zero, or null if that
   * depends on a layer.
   */
  private @Nullable INDArray outputOf(String name, Graph graph, INDArray features) {
    GraphVertex vertex = graph.model().getVertex(name);
    if (vertex.isInputVertex()) {
      int index = graph.inputNames().indexOf(name);
      return index == input
          ? features
          : asInput(index, Nd4j.create(DataType.DOUBLE, row.inputs().get(index).shape()));
    }
    if (vertex.hasLayer() || vertex.numParams() > 0) {
      return null;
    }
    List<String> sources = graph.sourcesOf(name);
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

  /**
   * Returns the ranges of the row's features, or of those of its first step if it is a sequence.
   */
  @Nullable IdRange[] ranges() {
    return Arrays.copyOf(ranges, Math.min(ranges.length, row.inputs().get(input).format().width()));
  }
}
