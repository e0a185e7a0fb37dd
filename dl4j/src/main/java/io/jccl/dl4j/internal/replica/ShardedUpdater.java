package io.jccl.dl4j.internal.replica;

import io.jccl.Buffer;
import io.jccl.dl4j.internal.network.HostArrays;
import io.jccl.dl4j.internal.network.LayerParameter;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.training.internal.model.ParameterRange;
import io.jccl.training.internal.model.Replica;
import java.util.ArrayList;
import java.util.List;
import org.deeplearning4j.nn.workspace.ArrayType;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.GradientUpdater;
import org.nd4j.linalg.learning.config.IUpdater;
import org.nd4j.linalg.learning.regularization.Regularization;
import org.nd4j.linalg.learning.regularization.Regularization.ApplyStep;

/**
 * Updates one rank's ranges of the weights with ND4J's arithmetic, in the order of DL4J's updater.
 * A range is the part of one parameter that this rank updates, and a group holds the ranges whose
 * gradients arrive in one collective call.
 */
final class ShardedUpdater implements Replica.ShardOptimizer {
  /** One range's views of the flat arrays, and the updater that works on its part of the state. */
  private record RangeViews(
      LayerParameter parameter, INDArray weights, INDArray gradient, GradientUpdater<?> updater) {}

  private final Network network;
  private final @Nullable INDArray state;
  private final ShardedClipping clipping;
  private final LayerWorkspaceMgr memory = Network.updaterMemory();
  private final List<List<RangeViews>> groups = new ArrayList<>();

  ShardedUpdater(Network network, INDArray gradient, List<List<ParameterRange>> ranges) {
    this.network = network;
    long length =
        ranges.stream().flatMap(List::stream).mapToLong(ParameterRange::stateLength).sum();
    state = length == 0 ? null : Nd4j.create(gradient.dataType(), length);
    clipping = new ShardedClipping(LayerParameter.allOf(network));
    long end = 0;
    for (List<ParameterRange> group : ranges) {
      List<RangeViews> views = new ArrayList<>();
      for (ParameterRange range : group) {
        var parameter = (LayerParameter) range.parameter();
        long start = end;
        end += range.stateLength();
        INDArray own = state == null || end == start ? null : HostArrays.slice(state, start, end);
        views.add(
            new RangeViews(
                parameter,
                HostArrays.slice(network.model().params(), range.start(), range.end()),
                HostArrays.slice(gradient, range.start(), range.end()),
                parameter.updater().instantiate(own, true)));
      }
      groups.add(views);
    }
  }

  @Override
  public @Nullable Buffer state() {
    return HostArrays.bufferOrNull(state);
  }

  @Override
  public void prepare(int group, int rows) {
    boolean averages = network.model().conf().isMiniBatch();
    for (RangeViews range : groups.get(group)) {
      if (averages || range.parameter().isStatistic()) {
        range.gradient().divi(rows);
      }
      clipping.measure(range.parameter(), range.gradient());
    }
  }

  @Override
  public double[] squaredNorms() {
    return clipping.squares();
  }

  @Override
  public void update(int group) {
    for (RangeViews range : groups.get(group)) {
      clipping.clip(range.parameter(), range.gradient());
      if (range.parameter().isTrained()) {
        regularise(range, ApplyStep.BEFORE_UPDATER);
        range
            .updater()
            .applyUpdater(range.gradient(), network.iterationCount(), network.epochCount());
        regularise(range, ApplyStep.POST_UPDATER);
      }
      network.model().getOptimizer().getStepFunction().step(range.weights(), range.gradient());
    }
  }

  private void regularise(RangeViews range, ApplyStep when) {
    int iteration = network.iterationCount();
    int epoch = network.epochCount();
    IUpdater updater = range.parameter().updater();
    for (Regularization each : range.parameter().regularisation()) {
      if (each.applyStep() == when) {
        double rate = updater.hasLearningRate() ? updater.getLearningRate(iteration, epoch) : 1;
        try (var scope = memory.notifyScopeEntered(ArrayType.UPDATER_WORKING_MEM)) {
          each.apply(range.weights(), range.gradient(), rate, iteration, epoch);
        }
      }
    }
  }

  @Override
  public void endStep(double loss) {
    clipping.reset();
    network.setScore(loss);
    network.endStep();
  }
}
