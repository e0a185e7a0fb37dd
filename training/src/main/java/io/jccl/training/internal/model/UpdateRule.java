package io.jccl.training.internal.model;

/**
 * Describes how a step changes one parameter, so that JCCL's fused update can do it in place of the
 * framework's optimizer. With g the sum of all ranks' gradients and w a weight, a step does this:
 *
 * <ol>
 *   <li>It divides g by the step's rows, if {@code averaged}, and clips it.
 *   <li>It adds {@code l2 * w + l1 * sign(w)} to g.
 *   <li>It turns g into an update u by the formula.
 *   <li>It subtracts {@code u + weightDecay * w} from w.
 * </ol>
 *
 * @param initialState the value of the optimizer's state before the first step
 */
public record UpdateRule(
    Formula formula, boolean averaged, Clipping clipping, double initialState, Schedule schedule) {

  /** The rule of a parameter that no step changes, and whose gradient counts in no norm. */
  public static final UpdateRule FROZEN =
      new UpdateRule(Formula.FROZEN, true, Clipping.NONE, 0, (step, epoch) -> Rates.of(0));

  /**
   * An optimizer's arithmetic. The state's planes are m and then v, for those that it has, and t is
   * the number of the step, counted from 1. The other names are those of {@link Rates}.
   */
  public enum Formula {
    FROZEN(0),
    /** {@code u = rate * g}. */
    SGD(0),
    /** PyTorch's: {@code m = beta1 * m + g; u = rate * m}. */
    MOMENTUM(1),
    /** PyTorch's: {@code m = beta1 * m + g; u = rate * (g + beta1 * m)}. */
    NESTEROV(1),
    /**
     * DL4J's, whose m holds the rate: {@code m = beta1 * m - rate * g; u = rate * g - beta1 * m}.
     */
    NESTEROV_WITH_RATE(1),
    /**
     * PyTorch's: {@code m = beta1 * m + (1 - beta1) * g; v = beta2 * v + (1 - beta2) * g * g; u =
     * rate * m / (1 - beta1^t) / (sqrt(v / (1 - beta2^t)) + epsilon)}. With a weight decay it is
     * AdamW.
     */
    ADAM(2),
    /** DL4J's, which adds epsilon to {@code sqrt(v)} before it corrects the bias of v. */
    ADAM_UNCORRECTED_EPSILON(2),
    /** {@code v = beta2 * v + (1 - beta2) * g * g; u = rate * g / (sqrt(v) + epsilon)}. */
    RMSPROP(1),
    /**
     * PyTorch's, with v as above: {@code m = beta1 * m + g / (sqrt(v) + epsilon); u = rate * m}.
     */
    RMSPROP_WITH_MOMENTUM(2),
    /** {@code v = v + g * g; u = rate * g / (sqrt(v) + epsilon)}. */
    ADAGRAD(1);

    private final int planes;

    Formula(int planes) {
      this.planes = planes;
    }

    /** Returns the number of values of state for each weight. */
    public int planes() {
      return planes;
    }
  }

  /**
   * The numbers of one step. A formula ignores those that it does not name.
   *
   * @param rate the learning rate
   * @param beta1 the momentum, or the decay of the gradient's mean
   * @param beta2 the decay of the mean of the gradient's squares
   * @param l2 what PyTorch calls weight decay in every optimizer but AdamW
   * @param weightDecay the fraction by which the step shrinks a weight; for AdamW, the learning
   *     rate times the decay
   */
  public record Rates(
      double rate,
      double beta1,
      double beta2,
      double epsilon,
      double l1,
      double l2,
      double weightDecay) {
    /** Returns the numbers of plain SGD. */
    public static Rates of(double rate) {
      return new Rates(rate, 0, 0, 0, 0, 0, 0);
    }
  }

  /** Gives the numbers of each step, which must be the same on every rank. */
  @FunctionalInterface
  public interface Schedule {
    /** The arguments are the steps and the epochs that the model has finished before this step. */
    Rates at(int step, int epoch);
  }

  /**
   * Bounds the gradient, after it has been averaged.
   *
   * @param group parameters that are clipped by norm and have the same group share one L2 norm
   */
  public record Clipping(Method method, double threshold, int group) {
    public static final Clipping NONE = new Clipping(Method.NONE, 0, 0);

    public enum Method {
      NONE,
      /** Brings each value within plus and minus the threshold. */
      VALUE,
      /** DL4J's: multiplies by {@code min(1, threshold / norm)}. */
      NORM,
      /** PyTorch's: multiplies by {@code min(1, threshold / (norm + 1e-6))}. */
      PADDED_NORM,
      /** Divides by the norm, and ignores the threshold. */
      UNIT_NORM
    }

    public boolean needsNorm() {
      return method != Method.NONE && method != Method.VALUE;
    }

    /** Returns the factor for a gradient whose group has this norm. */
    public double factor(double norm) {
      return switch (method) {
        case NONE, VALUE -> 1;
        case NORM -> norm > threshold ? threshold / norm : 1;
        case PADDED_NORM -> Math.min(1, threshold / (norm + 1e-6));
        case UNIT_NORM -> norm == 0 ? 1 : 1 / norm;
      };
    }
  }
}
