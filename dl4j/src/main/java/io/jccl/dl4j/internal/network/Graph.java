package io.jccl.dl4j.internal.network;

import io.jccl.dl4j.internal.network.Network.Kind;
import io.jccl.training.internal.step.FusedOptimizer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.api.Trainable;
import org.deeplearning4j.nn.conf.BackpropType;
import org.deeplearning4j.nn.gradient.Gradient;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.graph.vertex.GraphVertex;
import org.deeplearning4j.nn.updater.graph.ComputationGraphUpdater;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.MultiDataSet;
import org.nd4j.linalg.factory.Nd4j;

/** A ComputationGraph, initialised if it was not. */
public record Graph(ComputationGraph model) implements Network {
  public Graph {
    model.init();
    Layers.storeEmbeddingsByColumn(model.getLayers());
  }

  @Override
  public String configuration() {
    return model.getConfiguration().toJson();
  }

  @Override
  public BackpropType backpropType() {
    return model.getConfiguration().getBackpropType();
  }

  @Override
  public Kind kind() {
    return Kind.GRAPH;
  }

  @Override
  public List<Layer> layers() {
    return List.of(model.getLayers());
  }

  @Override
  public List<Trainable> trainables() {
    return IntStream.of(model.topologicalSortOrder())
        .<Trainable>mapToObj(index -> model.getVertices()[index])
        .filter(vertex -> vertex.numParams() > 0)
        .toList();
  }

  @Override
  public int segmentSteps() {
    return model.getConfiguration().getTbpttFwdLength();
  }

  @Override
  public List<String> inputNames() {
    return model.getConfiguration().getNetworkInputs();
  }

  @Override
  public List<String> outputNames() {
    return model.getConfiguration().getNetworkOutputs();
  }

  @Override
  public @Nullable Layer outputLayer(int output) {
    return model.getOutputLayer(output);
  }

  /** Returns the names of the vertices whose outputs a vertex takes. */
  public List<String> sourcesOf(String vertex) {
    return model.getConfiguration().getVertexInputs().getOrDefault(vertex, List.of());
  }

  @Override
  public List<Layer> layersAfter(int input) {
    Set<String> reached = new HashSet<>(List.of(inputNames().get(input)));
    List<Layer> layers = new ArrayList<>();
    for (int index : model.topologicalSortOrder()) {
      GraphVertex vertex = model.getVertices()[index];
      if (!Collections.disjoint(sourcesOf(vertex.getVertexName()), reached)) {
        reached.add(vertex.getVertexName());
        if (vertex.hasLayer()) {
          layers.add(vertex.getLayer());
        }
      }
    }
    return layers;
  }

  @Override
  public List<Layer> layersOn(int input) {
    return Stream.of(model.getVertices())
        .filter(
            vertex ->
                vertex.hasLayer()
                    && sourcesOf(vertex.getVertexName()).contains(inputNames().get(input)))
        .map(GraphVertex::getLayer)
        .toList();
  }

  @Override
  public ComputationGraphUpdater updater() {
    return model.getUpdater();
  }

  @Override
  public boolean hasUpdater() {
    return model.getUpdater(false) != null;
  }

  @Override
  public void useOwnUpdater() {
    model.setUpdater(new ComputationGraphUpdater(model, updaterState()));
  }

  @Override
  public void useUpdater(UpdateHook hook) {
    model.setUpdater(
        new ComputationGraphUpdater(model, updaterState()) {
          private final Optional<FusedOptimizer> fused = UpdateRules.inPlaceOf(this, Graph.this);

          @Override
          public synchronized void update(
              Gradient local, int iteration, int epoch, int localRows, LayerWorkspaceMgr memory) {
            UpdateHook.SummedGradient batch =
                hook.beforeUpdate(new UpdateHook.SummedGradient(local, localRows));
            fused.ifPresentOrElse(
                optimizer -> optimizer.step(batch.rows(), iteration, epoch),
                () -> super.update(batch.gradient(), iteration, epoch, batch.rows(), memory));
          }
        });
  }

  @Override
  public Collection<TrainingListener> listeners() {
    return model.getListeners();
  }

  @Override
  public void setCounts(int iterations, int epochs) {
    model.getConfiguration().setIterationCount(iterations);
    model.getConfiguration().setEpochCount(epochs);
  }

  @Override
  public void setScore(double score) {
    model.setScore(score);
  }

  @Override
  public void withInputOrDummy(Consumer<Model> action) {
    INDArray[] last = model.getInputs();
    if (last == null || last[0] == null) {
      model.setInputs(
          Collections.nCopies(model.getNumInputArrays(), Nd4j.zeros(1, 1))
              .toArray(INDArray[]::new));
    }
    try {
      action.accept(model);
    } finally {
      model.setInputs(last);
    }
  }

  @Override
  public INDArray[] outputs(Nd4jBatch batch) {
    return clearingMasks(
        () -> model.output(false, batch.features, Nd4jBatch.ifAny(batch.featureMasks), null));
  }

  @Override
  public Collection<INDArray> activations(Nd4jBatch batch) {
    model.setLayerMaskArrays(Nd4jBatch.ifAny(batch.featureMasks), null);
    return clearingMasks(() -> model.feedForward(batch.features, false).values());
  }

  @Override
  public double unweightedScore(Nd4jBatch batch) {
    return clearingMasks(
        () ->
            model.score(
                new MultiDataSet(
                    batch.features,
                    batch.labels,
                    Nd4jBatch.ifAny(batch.featureMasks),
                    Nd4jBatch.ifAny(batch.labelMasks))));
  }

  @Override
  public double backpropagateUnweighted(Nd4jBatch batch) {
    model.setInputs(batch.features);
    model.setLabels(batch.labels);
    return clearingMasks(
        () -> {
          model.setLayerMaskArrays(
              Nd4jBatch.ifAny(batch.featureMasks), Nd4jBatch.ifAny(batch.labelMasks));
          model.computeGradientAndScore();
          model.clearLayersStates();
          return model.score();
        });
  }

  @Override
  public void clearMasks() {
    model.clearLayerMaskArrays();
  }

  @Override
  public void forgetInputs() {
    model.setInputs((INDArray[]) null);
    model.clearLayersStates();
  }

  @Override
  public void clearRecurrentState() {
    model.rnnClearPreviousState();
  }
}
