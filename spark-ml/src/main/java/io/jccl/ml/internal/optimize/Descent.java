package io.jccl.ml.internal.optimize;

import breeze.linalg.DenseVector;
import breeze.optimize.DiffFunction;
import breeze.optimize.FirstOrderMinimizer;
import breeze.optimize.FirstOrderMinimizer.State;
import io.jccl.ml.internal.optimize.Problem.Solution;
import io.jccl.training.internal.checkpoint.Iterate;
import io.jccl.training.internal.iterative.Iterations;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * Runs one of Breeze's optimizers until it converges, from the start or from the last checkpoint.
 */
final class Descent {
  private final FirstOrderMinimizer<DenseVector<Object>, DiffFunction<DenseVector<Object>>>
      optimizer;
  private final DiffFunction<DenseVector<Object>> function;
  private final OptimizerCheckpoint format;
  private final Iterations iterations;

  /** The history has the objective of each state before the current one. */
  private final List<Double> history = new ArrayList<>();

  private @Nullable State<DenseVector<Object>, Object, Object> resumed;

  Descent(
      FirstOrderMinimizer<DenseVector<Object>, DiffFunction<DenseVector<Object>>> optimizer,
      BreezeFunction function,
      OptimizerCheckpoint format,
      Iterations iterations) {
    this.optimizer = optimizer;
    this.function = function.forBreeze();
    this.format = format;
    this.iterations = iterations;
  }

  /** The start and the solution hold only the parameters that this rank's optimizer has. */
  Solution from(double[] start) throws IOException {
    iterations.resume(format.estimatedBytes(), this::resume).ifPresent(this::startAt);
    if (resumed != null) {
      iterations.warn("Resuming after %d iterations".formatted(history.size()));
    }
    var states =
        optimizer.infiniteIterations(
            function,
            resumed != null
                ? resumed
                : optimizer.initialState(function, BreezeFunction.vectorOf(start)));
    // The field would otherwise keep the resumed state's vectors alive to the end of the fit.
    resumed = null;
    while (true) {
      var state = states.next();
      // Breeze does not count the iterations of an earlier fit.
      int done = history.size();
      boolean isLast =
          optimizer.convergenceCheck().apply(state, state.convergenceInfo()).isDefined()
              || done >= iterations.maxIterations();
      iterations.finish(
          done,
          state.adjustedValue(),
          isLast,
          () -> iterateOf(state),
          out -> format.write(new Tuple2<>(state, history), out));
      if (isLast) {
        return new Solution(BreezeFunction.valuesOf(state.x()), objectivesUpTo(state));
      }
      history.add(state.adjustedValue());
    }
  }

  private double[] objectivesUpTo(State<DenseVector<Object>, Object, Object> state) {
    return ArrayUtils.add(
        history.stream().mapToDouble(each -> each).toArray(), state.adjustedValue());
  }

  private Iterate iterateOf(State<DenseVector<Object>, Object, Object> state) {
    return new Iterate(
        history.size(), objectivesUpTo(state), format.whole(BreezeFunction.valuesOf(state.x())));
  }

  /** Goes on from an earlier fit's point, without the curvature that its optimizer had learned. */
  private void startAt(Iterate earlier) {
    iterations.requireSameFit(
        earlier.point().length == format.parameters()
            && earlier.iterations() <= iterations.maxIterations());
    var state =
        optimizer.initialState(function, BreezeFunction.vectorOf(format.partOf(earlier.point())));
    iterations.requireSameFit(earlier.hasObjective(state.adjustedValue()));
    resumed = state;
    Arrays.stream(earlier.objectives()).limit(earlier.iterations()).forEach(history::add);
  }

  /**
   * Goes on from this fit's own state, unless its objective has changed. A query need not give the
   * same rows when it runs again, and the optimizer's state holds only for the rows that it saw.
   */
  @SuppressWarnings("unchecked") // The checkpoint holds the pair that this class wrote.
  private void resume(InputStream checkpoint) throws IOException {
    var saved =
        (Tuple2<State<DenseVector<Object>, Object, Object>, List<Double>>) format.read(checkpoint);
    if (saved == null || !hasSameObjective(saved._1())) {
      iterations.warn("The fit starts over, since the rows differ from those before the restart");
      return;
    }
    resumed = saved._1();
    history.addAll(saved._2());
  }

  private boolean hasSameObjective(State<DenseVector<Object>, Object, Object> state) {
    return Iterate.isSameObjective(state.value(), function.valueAt(state.x()));
  }
}
