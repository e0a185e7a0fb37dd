package io.jccl.djl.internal.replica;

import io.jccl.training.internal.model.UpdateRule;
import io.jccl.training.internal.model.UpdateRule.Clipping;
import io.jccl.training.internal.model.UpdateRule.Formula;
import io.jccl.training.internal.model.UpdateRule.Rates;
import java.io.Serializable;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.ToDoubleBiFunction;

/**
 * An optimizer of {@code torch.optim}, with the clipping before it.
 *
 * @param decouplesDecay whether the decay shrinks the weights directly, as in AdamW, and is not
 *     added to the gradient
 * @param schedule is Serializable, and gives the learning rate's factor for a step and an epoch
 */
public record OptimizerSettings(
    String name,
    Formula formula,
    double learningRate,
    double beta1,
    double beta2,
    double epsilon,
    double weightDecay,
    boolean decouplesDecay,
    Clipping.Method clipping,
    double clippingThreshold,
    ToDoubleBiFunction<Integer, Integer> schedule)
    implements Serializable {

  UpdateRule rule() {
    return new UpdateRule(
        formula, true, new Clipping(clipping, clippingThreshold, 0), 0, this::ratesAt);
  }

  private Rates ratesAt(int step, int epoch) {
    double factor = schedule.applyAsDouble(step, epoch);
    if (!Double.isFinite(factor) || factor < 0) {
      throw new IllegalArgumentException(
          "The schedule gives the factor %s for step %d, but it must be at least 0"
              .formatted(factor, step));
    }
    double rate = learningRate * factor;
    return decouplesDecay
        ? new Rates(rate, beta1, beta2, epsilon, 0, 0, rate * weightDecay)
        : new Rates(rate, beta1, beta2, epsilon, 0, weightDecay, 0);
  }

  /** Returns what a checkpoint records of the optimizer, which is all but the schedule's code. */
  Map<String, Object> describe() {
    Map<String, Object> values = new LinkedHashMap<>();
    values.put("optimizer", name);
    values.put("formula", formula.name());
    values.put("learningRate", learningRate);
    values.put("beta1", beta1);
    values.put("beta2", beta2);
    values.put("epsilon", epsilon);
    values.put("weightDecay", weightDecay);
    values.put("clipping", clipping + " " + clippingThreshold);
    return values;
  }
}
