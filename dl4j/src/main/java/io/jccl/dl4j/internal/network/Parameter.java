package io.jccl.dl4j.internal.network;

import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.List;
import org.deeplearning4j.nn.api.Trainable;
import org.deeplearning4j.nn.updater.UpdaterUtils;
import org.nd4j.linalg.learning.config.IUpdater;
import org.nd4j.linalg.learning.regularization.Regularization;

/**
 * One named array of a layer, such as its bias, and where DL4J keeps it in the flat arrays.
 *
 * <p>DL4J joins neighbours with equal updaters into a block. A block's state is one <i>plane</i>
 * after another, each with a value per weight: Adam's are all means, then all variances.
 *
 * @param start where it begins in the weights, and in the gradient
 * @param stateStart where its part of the first plane begins in the updater's state
 * @param planeLength the length of its block
 */
public record Parameter(
    Trainable layer, String name, long start, long end, long stateStart, long planeLength) {

  /** In the order of the flat arrays. Unlike DL4J's updater, this allocates no state. */
  public static List<Parameter> allOf(Network network) {
    List<Parameter> all = new ArrayList<>();
    List<Parameter> block = new ArrayList<>();
    long start = 0;
    long stateStart = 0;
    for (Trainable layer : network.trainables()) {
      for (var named : layer.paramTable(false).entrySet()) {
        var next =
            new Parameter(layer, named.getKey(), start, start + named.getValue().length(), 0, 0);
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

  /** That of the updater's whole state. */
  public static long stateLengthOf(Network network) {
    return allOf(network).stream()
        .mapToLong(each -> each.updater().stateSize(each.end - each.start))
        .sum();
  }

  private boolean sharesBlockWith(Parameter next) {
    return UpdaterUtils.updaterConfigurationsEquals(layer, name, next.layer, next.name);
  }

  /** Moves the block's members to the list, and returns where the next block's state begins. */
  private static long place(List<Parameter> block, long stateStart, List<Parameter> all) {
    long first = block.get(0).start;
    long length = block.get(block.size() - 1).end - first;
    long stateLength = block.get(0).updater().stateSize(length);
    for (Parameter each : block) {
      long stateOffset = stateStart + each.start - first;
      all.add(new Parameter(each.layer, each.name, each.start, each.end, stateOffset, length));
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

  /** Whether its gradient is no sum over rows but a ready change: BatchNorm's running mean, say. */
  public boolean isStatistic() {
    return !layer.updaterDivideByMinibatch(name);
  }

  /** Whether backpropagation trains it. Only layer-wise pretraining changes the others. */
  public boolean isTrained() {
    return !layer.getConfig().isPretrainParam(name);
  }
}
