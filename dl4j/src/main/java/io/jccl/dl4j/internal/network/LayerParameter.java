package io.jccl.dl4j.internal.network;

import static java.util.Objects.requireNonNullElse;

import io.jccl.training.internal.model.Parameter;
import java.util.ArrayList;
import java.util.List;
import org.deeplearning4j.nn.api.Trainable;
import org.deeplearning4j.nn.updater.UpdaterUtils;
import org.nd4j.linalg.learning.config.IUpdater;
import org.nd4j.linalg.learning.regularization.Regularization;

/**
 * One named array of a DL4J layer, such as its bias, and its place in the flat arrays.
 *
 * <p>DL4J joins neighbouring parameters with equal updaters into an <i>updater block</i>. A block's
 * state is one plane after another, each with a value for every weight of the block. Adam's are all
 * means, and then all variances. The stride between planes is thus the block's length.
 */
public record LayerParameter(
    Trainable layer, String name, long start, long end, long stateStart, long planeStride)
    implements Parameter {

  /**
   * Returns the parameters in the order of the flat arrays. Unlike DL4J's updater, this allocates
   * no state.
   */
  public static List<LayerParameter> allOf(Network network) {
    List<LayerParameter> all = new ArrayList<>();
    List<LayerParameter> block = new ArrayList<>();
    long start = 0;
    long stateStart = 0;
    for (Trainable layer : network.trainables()) {
      for (var named : layer.paramTable(false).entrySet()) {
        var next =
            new LayerParameter(
                layer, named.getKey(), start, start + named.getValue().length(), 0, 0);
        if (!block.isEmpty() && !block.get(block.size() - 1).sharesBlockWith(next)) {
          stateStart = place(block, stateStart, all);
        }
        block.add(next);
        start = next.end;
      }
    }
    place(block, stateStart, all);
    return all;
  }

  /** Returns the length of the updater's whole state. */
  public static long stateLengthOf(Network network) {
    return allOf(network).stream()
        .mapToLong(each -> each.updater().stateSize(each.end - each.start))
        .sum();
  }

  private boolean sharesBlockWith(LayerParameter next) {
    return UpdaterUtils.updaterConfigurationsEquals(layer, name, next.layer, next.name);
  }

  /** Moves the block's members to the list, and returns where the next block's state begins. */
  private static long place(List<LayerParameter> block, long stateStart, List<LayerParameter> all) {
    long first = block.get(0).start;
    long length = block.get(block.size() - 1).end - first;
    long stateLength = block.get(0).updater().stateSize(length);
    for (LayerParameter each : block) {
      long stateOffset = stateStart + each.start - first;
      all.add(new LayerParameter(each.layer, each.name, each.start, each.end, stateOffset, length));
    }
    block.clear();
    return stateStart + stateLength;
  }

  public IUpdater updater() {
    return layer.getConfig().getUpdaterByParam(name);
  }

  public List<Regularization> regularisation() {
    return requireNonNullElse(layer.getConfig().getRegularizationByParam(name), List.of());
  }

  /**
   * Returns whether this is a statistic, such as BatchNorm's running mean. Its gradient is the
   * amount by which to change it, and not a sum over the batch's rows.
   */
  public boolean isStatistic() {
    return !layer.updaterDivideByMinibatch(name);
  }

  /** Returns whether backpropagation trains it. Only layer-wise pretraining changes the others. */
  public boolean isTrained() {
    return !layer.getConfig().isPretrainParam(name);
  }

  @Override
  public long statePlanes() {
    return updater().stateSize(1);
  }
}
