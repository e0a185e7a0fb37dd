package io.jccl.dl4j.internal.network;

import io.jccl.dl4j.internal.network.Network.Kind;
import io.jccl.training.internal.step.FusedOptimizer;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.api.Trainable;
import org.deeplearning4j.nn.conf.BackpropType;
import org.deeplearning4j.nn.gradient.Gradient;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.updater.graph.ComputationGraphUpdater;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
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
  public @Nullable Layer outputLayer() {
    return model.getOutputLayer(0);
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
  public INDArray output(INDArray features) {
    return model.outputSingle(features);
  }

  @Override
  public double score(DataSet batch) {
    return model.score(batch);
  }

  @Override
  public Collection<INDArray> activations(INDArray features) {
    return model.feedForward(features, false).values();
  }

  @Override
  public double backpropagate(INDArray features, INDArray labels) {
    model.setInputs(features);
    model.setLabels(labels);
    model.computeGradientAndScore();
    model.clearLayersStates();
    return model.score();
  }
}
