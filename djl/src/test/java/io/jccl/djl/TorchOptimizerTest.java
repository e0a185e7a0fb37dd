package io.jccl.djl;

import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

class TorchOptimizerTest {
  private static void assertRefused(ThrowingCallable setting, String why) {
    assertThatIllegalArgumentException().isThrownBy(setting).withMessageContaining(why);
  }

  @Test
  void aNameThatWeLackIsAnsweredWithThoseThatWeHave() {
    assertRefused(() -> TorchOptimizer.named("lbfgs", 1), "[sgd, adam, adamw, rmsprop, adagrad]");
    assertRefused(() -> new TorchTrainer().loss("nll_loss"), "one of [cross_entropy, ");
  }

  @Test
  void aSettingThatWouldDoNothingIsRefused() {
    assertRefused(() -> TorchOptimizer.adam(1).momentum(0.9), "adam has no momentum");
    assertRefused(() -> TorchOptimizer.rmsProp(1).nesterov(0.9), "rmsprop has no nesterov");
    assertRefused(() -> TorchOptimizer.sgd(1).betas(0.9, 0.9), "sgd has no betas");
    assertRefused(() -> TorchOptimizer.sgd(1).epsilon(1e-8), "sgd has no epsilon");
    assertRefused(() -> TorchOptimizer.adagrad(1).alpha(0.9), "adagrad has no alpha");
  }

  @Test
  void aValueOutOfRangeIsRefused() {
    assertRefused(() -> TorchOptimizer.sgd(Double.NaN), "the learning rate must be above 0");
    assertRefused(() -> TorchOptimizer.adam(1).betas(0.9, 1), "the second beta must be");
    assertRefused(() -> TorchOptimizer.adam(1).weightDecay(-1), "weight decay must be above 0");
    assertRefused(() -> TorchOptimizer.adam(1).clipNorm(0), "the largest norm must be above 0");
  }
}
