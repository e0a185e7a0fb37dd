package io.jccl.djl;

import io.jccl.djl.internal.replica.OptimizerSettings;
import io.jccl.training.internal.model.UpdateRule.Clipping;
import io.jccl.training.internal.model.UpdateRule.Formula;
import java.io.Serializable;
import java.util.List;
import java.util.Locale;
import java.util.function.ToDoubleBiFunction;

/**
 * An optimizer of {@code torch.optim}, with PyTorch's formulas and defaults, which JCCL runs in its
 * own kernels. The setters change this optimizer and return it. Each throws
 * IllegalArgumentException for a value out of range, or for a setting that this kind lacks.
 */
public final class TorchOptimizer {
  private static final String SGD = "sgd";
  private static final String ADAM = "adam";
  private static final String ADAMW = "adamw";
  private static final String RMSPROP = "rmsprop";
  private static final String ADAGRAD = "adagrad";
  static final List<String> NAMES = List.of(SGD, ADAM, ADAMW, RMSPROP, ADAGRAD);

  /** Scales the learning rate, as {@code LambdaLR} does. It must give the same on every rank. */
  @FunctionalInterface
  public interface RateSchedule extends Serializable {
    /** The arguments are the steps and the epochs that this fit has finished. */
    double factor(int step, int epoch);
  }

  private final String name;
  private final double learningRate;
  private double beta1;
  private double beta2;
  private double epsilon;
  private double weightDecay;
  private boolean nesterov;
  private Clipping.Method clipping = Clipping.Method.NONE;
  private double clippingThreshold;
  private RateSchedule schedule = (step, epoch) -> 1;

  private TorchOptimizer(String name, double learningRate) {
    this.name = name;
    this.learningRate = positive("the learning rate", learningRate);
    beta1 = isAdam() ? 0.9 : 0;
    beta2 = isAdam() ? 0.999 : 0.99;
    epsilon = name.equals(ADAGRAD) ? 1e-10 : 1e-8;
    weightDecay = name.equals(ADAMW) ? 0.01 : 0;
  }

  /** Returns {@code sgd}, {@code adam}, {@code adamw}, {@code rmsprop} or {@code adagrad}. */
  public static TorchOptimizer named(String name, double learningRate) {
    String known = name.toLowerCase(Locale.ROOT);
    if (!NAMES.contains(known)) {
      throw new IllegalArgumentException(
          "There is no optimizer \"%s\"; choose one of %s".formatted(name, NAMES));
    }
    return new TorchOptimizer(known, learningRate);
  }

  public static TorchOptimizer sgd(double learningRate) {
    return new TorchOptimizer(SGD, learningRate);
  }

  public static TorchOptimizer adam(double learningRate) {
    return new TorchOptimizer(ADAM, learningRate);
  }

  public static TorchOptimizer adamW(double learningRate) {
    return new TorchOptimizer(ADAMW, learningRate);
  }

  public static TorchOptimizer rmsProp(double learningRate) {
    return new TorchOptimizer(RMSPROP, learningRate);
  }

  public static TorchOptimizer adagrad(double learningRate) {
    return new TorchOptimizer(ADAGRAD, learningRate);
  }

  /** Sets the momentum of SGD or RMSprop. */
  public TorchOptimizer momentum(double value) {
    requireKind("momentum", SGD, RMSPROP);
    beta1 = fraction("momentum", value);
    nesterov = false;
    return this;
  }

  /** Gives SGD Nesterov's kind of momentum. */
  public TorchOptimizer nesterov(double momentum) {
    requireKind("nesterov", SGD);
    momentum(momentum);
    nesterov = true;
    return this;
  }

  /** Sets the decays of the means of Adam's or AdamW's gradients, and of their squares. */
  public TorchOptimizer betas(double first, double second) {
    requireKind("betas", ADAM, ADAMW);
    beta1 = fraction("the first beta", first);
    beta2 = fraction("the second beta", second);
    return this;
  }

  /** Sets the decay of the mean of RMSprop's squared gradients. */
  public TorchOptimizer alpha(double value) {
    requireKind("alpha", RMSPROP);
    beta2 = fraction("alpha", value);
    return this;
  }

  public TorchOptimizer epsilon(double value) {
    requireKind("epsilon", ADAM, ADAMW, RMSPROP, ADAGRAD);
    epsilon = positive("epsilon", value);
    return this;
  }

  /** Sets {@code weight_decay}, for all trained parameters. */
  public TorchOptimizer weightDecay(double value) {
    weightDecay = value == 0 ? 0 : positive("a weight decay", value);
    return this;
  }

  /** Clips the whole mean gradient as {@code clip_grad_norm_} does, in place of any other way. */
  public TorchOptimizer clipNorm(double maxNorm) {
    clippingThreshold = positive("the largest norm", maxNorm);
    clipping = Clipping.Method.PADDED_NORM;
    return this;
  }

  /** Clips the mean gradient as {@code clip_grad_value_} does, in place of any other way. */
  public TorchOptimizer clipValue(double maxValue) {
    clippingThreshold = positive("the largest value", maxValue);
    clipping = Clipping.Method.VALUE;
    return this;
  }

  public TorchOptimizer schedule(RateSchedule factors) {
    schedule = factors;
    return this;
  }

  OptimizerSettings settings() {
    RateSchedule factors = schedule;
    return new OptimizerSettings(
        name,
        formula(),
        learningRate,
        beta1,
        beta2,
        epsilon,
        weightDecay,
        name.equals(ADAMW),
        clipping,
        clippingThreshold,
        (ToDoubleBiFunction<Integer, Integer> & Serializable) factors::factor);
  }

  private Formula formula() {
    return switch (name) {
      case SGD -> beta1 == 0 ? Formula.SGD : nesterov ? Formula.NESTEROV : Formula.MOMENTUM;
      case RMSPROP -> beta1 == 0 ? Formula.RMSPROP : Formula.RMSPROP_WITH_MOMENTUM;
      case ADAGRAD -> Formula.ADAGRAD;
      default -> Formula.ADAM;
    };
  }

  private boolean isAdam() {
    return name.equals(ADAM) || name.equals(ADAMW);
  }

  private void requireKind(String setting, String... kinds) {
    if (!List.of(kinds).contains(name)) {
      throw new IllegalArgumentException(
          "The optimizer %s has no %s, which is for %s".formatted(name, setting, List.of(kinds)));
    }
  }

  private static double positive(String what, double value) {
    if (!Double.isFinite(value) || value <= 0) {
      throw new IllegalArgumentException("%s must be above 0, but is %s".formatted(what, value));
    }
    return value;
  }

  private static double fraction(String what, double value) {
    if (!(value >= 0 && value < 1)) {
      throw new IllegalArgumentException(
          "%s must be at least 0 and below 1, but is %s".formatted(what, value));
    }
    return value;
  }
}
