package io.jccl.dl4j.internal.network;

import io.jccl.Buffer;
import io.jccl.training.internal.model.FlatArrays;
import io.jccl.training.internal.model.UpdateRule;
import io.jccl.training.internal.model.UpdateRule.Clipping;
import io.jccl.training.internal.model.UpdateRule.Clipping.Method;
import io.jccl.training.internal.model.UpdateRule.Formula;
import io.jccl.training.internal.model.UpdateRule.Rates;
import io.jccl.training.internal.step.FusedOptimizer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.DoubleUnaryOperator;
import org.deeplearning4j.nn.api.TrainingConfig;
import org.deeplearning4j.nn.conf.GradientNormalization;
import org.deeplearning4j.nn.updater.BaseMultiLayerUpdater;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.AdaGrad;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.learning.config.IUpdater;
import org.nd4j.linalg.learning.config.Nesterovs;
import org.nd4j.linalg.learning.config.NoOp;
import org.nd4j.linalg.learning.config.RmsProp;
import org.nd4j.linalg.learning.config.Sgd;
import org.nd4j.linalg.learning.regularization.L1Regularization;
import org.nd4j.linalg.learning.regularization.L2Regularization;
import org.nd4j.linalg.learning.regularization.Regularization;
import org.nd4j.linalg.learning.regularization.WeightDecay;

/** Describes DL4J's updaters, regularisation and gradient normalisation to the fused update. */
public final class UpdateRules {
  /** The fused update covers only these exact classes, since a subclass may compute anything. */
  private static final Map<Class<?>, Formula> FORMULAS =
      Map.of(
          NoOp.class, Formula.SGD,
          Sgd.class, Formula.SGD,
          Nesterovs.class, Formula.NESTEROV_WITH_RATE,
          Adam.class, Formula.ADAM_UNCORRECTED_EPSILON,
          RmsProp.class, Formula.RMSPROP,
          AdaGrad.class, Formula.ADAGRAD);

  private static final Set<Class<?>> REGULARISATIONS =
      Set.of(L1Regularization.class, L2Regularization.class, WeightDecay.class);

  private UpdateRules() {}

  /**
   * Returns the rule of each parameter, or none if the fused update does not cover them all.
   *
   * @param statisticsAreSums whether the gradient holds BatchNorm's statistics times their rows
   */
  @SuppressWarnings("ReferenceEquality") // DL4J's layers are equal by value.
  public static List<UpdateRule> of(Network network, boolean statisticsAreSums) {
    DataType type = network.model().params().dataType();
    List<LayerParameter> all = LayerParameter.allOf(network);
    if (!FlatArrays.supports(HostArrays.typeOf(type))
        || !all.stream().allMatch(UpdateRules::isCovered)) {
      return List.of();
    }
    // ND4J computes 1 - beta from a beta that it has rounded to the network's type.
    DoubleUnaryOperator rounding = type == DataType.FLOAT ? x -> (float) x : x -> x;
    List<UpdateRule> rules = new ArrayList<>();
    for (int i = 0, firstOfLayer = 0; i < all.size(); i++) {
      LayerParameter each = all.get(i);
      if (each.layer() != all.get(firstOfLayer).layer()) {
        firstOfLayer = i;
      }
      IUpdater updater = each.updater();
      List<Regularization> regularisation = each.regularisation();
      rules.add(
          new UpdateRule(
              each.isTrained()
                  ? FORMULAS.getOrDefault(updater.getClass(), Formula.SGD)
                  : Formula.SGD,
              each.isStatistic() ? statisticsAreSums : network.model().conf().isMiniBatch(),
              clippingOf(each.layer().getConfig(), i, firstOfLayer),
              initialStateOf(updater),
              each.isTrained()
                  ? (step, epoch) -> ratesOf(updater, regularisation, rounding, step, epoch)
                  : (step, epoch) -> Rates.of(1)));
    }
    return rules;
  }

  /**
   * Returns a fused optimizer that replaces the updater's arithmetic, and works on the updater's
   * gradient and state. It is empty on CUDA, and if the fused update does not cover the network.
   * The caller keeps the updater reachable.
   */
  static Optional<FusedOptimizer> inPlaceOf(BaseMultiLayerUpdater<?> updater, Network network) {
    List<UpdateRule> rules = DeviceArrays.ifOnCuda() == null ? of(network, false) : List.of();
    if (rules.isEmpty()) {
      return Optional.empty();
    }
    Buffer gradient = HostArrays.bufferOf(updater.getFlattenedGradientsView());
    return Optional.of(
        FusedOptimizer.leavingUpdates(
            LayerParameter.allOf(network),
            rules,
            HostArrays.bufferOf(network.model().params()),
            gradient,
            HostArrays.bufferOrNull(updater.getStateViewArray()),
            Nd4j.factory().blas().getMaxThreads()));
  }

  private static boolean isCovered(LayerParameter parameter) {
    return FORMULAS.containsKey(parameter.updater().getClass())
        && parameter.regularisation().stream()
            .allMatch(each -> REGULARISATIONS.contains(each.getClass()));
  }

  /**
   * Parameters with one group number share a norm. {@code ofParameter} is a number that no other
   * parameter has, and {@code ofLayer} is the same for the whole layer.
   */
  private static Clipping clippingOf(TrainingConfig layer, int ofParameter, int ofLayer) {
    GradientNormalization kind = layer.getGradientNormalization();
    if (kind == null) {
      return Clipping.NONE;
    }
    double threshold = layer.getGradientNormalizationThreshold();
    return switch (kind) {
      case None -> Clipping.NONE;
      case ClipElementWiseAbsoluteValue -> new Clipping(Method.VALUE, threshold, ofParameter);
      case ClipL2PerLayer -> new Clipping(Method.NORM, threshold, ofLayer);
      case ClipL2PerParamType -> new Clipping(Method.NORM, threshold, ofParameter);
      case RenormalizeL2PerLayer -> new Clipping(Method.UNIT_NORM, threshold, ofLayer);
      case RenormalizeL2PerParamType -> new Clipping(Method.UNIT_NORM, threshold, ofParameter);
    };
  }

  /** ND4J's AdaGrad starts at the default epsilon, whichever epsilon it is configured with. */
  private static double initialStateOf(IUpdater updater) {
    if (updater instanceof AdaGrad) {
      return AdaGrad.DEFAULT_ADAGRAD_EPSILON;
    }
    return updater instanceof RmsProp rmsProp ? rmsProp.getEpsilon() : 0;
  }

  private static double epsilonOf(IUpdater updater) {
    if (updater instanceof Adam adam) {
      return adam.getEpsilon();
    } else if (updater instanceof RmsProp rmsProp) {
      return rmsProp.getEpsilon();
    }
    return updater instanceof AdaGrad adaGrad ? adaGrad.getEpsilon() : 0;
  }

  private static Rates ratesOf(
      IUpdater updater,
      List<Regularization> regularisation,
      DoubleUnaryOperator rounding,
      int step,
      int epoch) {
    double rate = updater.hasLearningRate() ? updater.getLearningRate(step, epoch) : 1;
    double beta1 = 0;
    double beta2 = 0;
    if (updater instanceof Adam adam) {
      beta1 = adam.getBeta1();
      beta2 = adam.getBeta2();
    } else if (updater instanceof Nesterovs nesterovs) {
      beta1 = nesterovs.currentMomentum(step, epoch);
    } else if (updater instanceof RmsProp rmsProp) {
      beta2 = rmsProp.getRmsDecay();
    }
    double l1 = 0;
    double l2 = 0;
    double weightDecay = 0;
    for (Regularization each : regularisation) {
      if (each instanceof L1Regularization absolute) {
        l1 += absolute.getL1().valueAt(step, epoch);
      } else if (each instanceof L2Regularization squared) {
        l2 += squared.getL2().valueAt(step, epoch);
      } else if (each instanceof WeightDecay decay) {
        weightDecay += decay.getCoeff().valueAt(step, epoch) * (decay.isApplyLR() ? rate : 1);
      }
    }
    return new Rates(
        rate,
        rounding.applyAsDouble(beta1),
        rounding.applyAsDouble(beta2),
        epsilonOf(updater),
        l1,
        l2,
        weightDecay);
  }
}
