package io.jccl.ml.internal.optimize;

import breeze.optimize.LBFGSB;
import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ReduceOp;
import io.jccl.ml.internal.blocks.ModelSize;
import io.jccl.ml.internal.optimize.Problem.Solution;
import io.jccl.training.internal.checkpoint.Handover;
import io.jccl.training.internal.iterative.Iterations;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Runs L-BFGS-B, which keeps each parameter within bounds. Breeze's version works on whole
 * matrices, in a BLAS that may round differently on each processor. So rank 0 alone runs it, and
 * the other ranks evaluate the points that it sends them.
 */
public final class BoundedMinimizer {
  /** What rank 0 tells the other ranks to do next. */
  private enum Command {
    EVALUATE,
    FINISH,
    HAND_OVER
  }

  private final Problem problem;
  private final Iterations iterations;
  private final Communicator communicator;

  /** Every rank must make an instance, and call {@link #lbfgsb}. */
  public BoundedMinimizer(Problem problem, Iterations iterations) {
    this.problem = problem;
    this.iterations = iterations;
    communicator = iterations.communicator();
  }

  /** Returns the solution on rank 0, and null on the others. */
  public @Nullable Solution lbfgsb(double[] lower, double[] upper) throws IOException {
    int parameters = problem.start().length;
    if (communicator.rank() != 0) {
      double[] point = new double[parameters];
      for (Command next = broadcast(Command.FINISH);
          next != Command.FINISH;
          next = broadcast(Command.FINISH)) {
        if (next == Command.HAND_OVER) {
          throw new Handover();
        }
        evaluateOnAllRanks(point, new double[parameters]);
      }
      return null;
    }
    // Breeze keeps the remembered steps and gradient changes twice: in two matrices, and in one
    // that joins them.
    ModelSize.require(
        parameters, 1, 8 + 4 * Math.min(Problem.HISTORY_LENGTH, iterations.maxIterations()));
    var optimizer =
        new LBFGSB(
            BreezeFunction.vectorOf(lower),
            BreezeFunction.vectorOf(upper),
            iterations.maxIterations(),
            Problem.HISTORY_LENGTH,
            problem.tolerance(),
            LBFGSB.$lessinit$greater$default$6(),
            LBFGSB.$lessinit$greater$default$7());
    var format = new OptimizerCheckpoint(parameters, whole -> whole, 0, parameters, optimizer);
    try {
      Solution solution =
          new Descent(optimizer, new RankZeroFunction(), format, iterations.onRankZeroAlone())
              .from(problem.start());
      broadcast(Command.FINISH);
      return solution;
    } catch (Handover saved) {
      broadcast(Command.HAND_OVER);
      throw saved;
    }
  }

  /** Returns rank 0's command. The other ranks' arguments are ignored. */
  private Command broadcast(Command ofRankZero) {
    int[] ordinal = {ofRankZero.ordinal()};
    communicator.broadcast(Buffer.of(ordinal), 0);
    return Command.values()[ordinal[0]];
  }

  /** Only rank 0 gives the point and gets the whole gradient. */
  private double evaluateOnAllRanks(double[] point, double[] gradient) {
    communicator.broadcast(Buffer.of(point), 0);
    double loss = problem.loss().evaluate(point, gradient);
    Buffer sum = Buffer.of(gradient);
    communicator.reduce(sum, sum, ReduceOp.SUM, 0);
    return communicator.allReduce(loss, ReduceOp.SUM);
  }

  private final class RankZeroFunction extends BreezeFunction {
    private final double[] l2 = problem.range(problem.l2(), 0, problem.start().length);

    @Override
    double evaluate(double[] point, double[] gradient) {
      broadcast(Command.EVALUATE);
      return evaluateOnAllRanks(point, gradient) + Problem.addL2(l2, point, gradient);
    }

    @Override
    boolean holdsEverywhere(boolean condition) {
      return condition;
    }
  }
}
