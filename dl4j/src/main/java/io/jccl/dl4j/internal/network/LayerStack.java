package io.jccl.dl4j.internal.network;

import io.jccl.dl4j.internal.network.Network.Kind;
import io.jccl.training.internal.step.FusedOptimizer;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.api.Trainable;
import org.deeplearning4j.nn.conf.BackpropType;
import org.deeplearning4j.nn.gradient.Gradient;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.updater.MultiLayerUpdater;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;

/** A MultiLayerNetwork, initialised if it was not. */
public record LayerStack(MultiLayerNetwork model) implements Network {
  public LayerStack {
    model.init();
    Layers.storeEmbeddingsByColumn(model.getLayers());
  }

  @Override
  public String configuration() {
    return model.getLayerWiseConfigurations().toJson();
  }

  @Override
  public BackpropType backpropType() {
    return model.getLayerWiseConfigurations().getBackpropType();
  }

  @Override
  public Kind kind() {
    return Kind.LAYER_STACK;
  }

  @Override
  public List<Layer> layers() {
    return List.of(model.getLayers());
  }

  @Override
  public List<Trainable> trainables() {
    return Stream.<Trainable>of(model.getLayers()).filter(layer -> layer.numParams() > 0).toList();
  }

  @Override
  public int segmentSteps() {
    return model.getLayerWiseConfigurations().getTbpttFwdLength();
  }

  @Override
  public List<String> inputNames() {
    return List.of("input");
  }

  @Override
  public List<String> outputNames() {
    return List.of(String.valueOf(outputLayer(0).getConfig().getLayerName()));
  }

  @Override
  public Layer outputLayer(int output) {
    return model.getOutputLayer();
  }

  @Override
  public List<Layer> layersAfter(int input) {
    return layers();
  }

  @Override
  public List<Layer> layersOn(int input) {
    return layers().subList(0, 1);
  }

  @Override
  public MultiLayerUpdater updater() {
    return (MultiLayerUpdater) model.getUpdater();
  }

  @Override
  public boolean hasUpdater() {
    return model.getUpdater(false) != null;
  }

  @Override
  public void useOwnUpdater() {
    model.setUpdater(new MultiLayerUpdater(model, updaterState()));
  }

  @Override
  public void useUpdater(UpdateHook hook) {
    model.setUpdater(
        new MultiLayerUpdater(model, updaterState()) {
          private final Optional<FusedOptimizer> fused =
              UpdateRules.inPlaceOf(this, LayerStack.this);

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
    model.setIterationCount(iterations);
    model.setEpochCount(epochs);
  }

  @Override
  public void setScore(double score) {
    model.setScore(score);
  }

  @Override
  public void withInputOrDummy(Consumer<Model> action) {
    INDArray last = model.getInput();
    model.setInput(last == null ? Nd4j.zeros(1, 1) : last);
    try {
      action.accept(model);
    } finally {
      model.setInput(last);
    }
  }

  @Override
  public INDArray[] outputs(Nd4jBatch batch) {
    return clearingMasks(
        () -> new INDArray[] {model.output(batch.features[0], false, batch.featureMasks[0], null)});
  }

  @Override
  public Collection<INDArray> activations(Nd4jBatch batch) {
    return model.feedForward(batch.features[0], false);
  }

  @Override
  public double unweightedScore(Nd4jBatch batch) {
    return clearingMasks(
        () ->
            model.score(
                new DataSet(
                    batch.features[0],
                    batch.labels[0],
                    batch.featureMasks[0],
                    batch.labelMasks[0])));
  }

  @Override
  public double backpropagateUnweighted(Nd4jBatch batch) {
    model.setInput(batch.features[0]);
    model.setLabels(batch.labels[0]);
    return clearingMasks(
        () -> {
          model.setLayerMaskArrays(batch.featureMasks[0], batch.labelMasks[0]);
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
    model.setInput(null);
    model.clearLayersStates();
  }

  @Override
  public void clearRecurrentState() {
    model.rnnClearPreviousState();
  }
}
