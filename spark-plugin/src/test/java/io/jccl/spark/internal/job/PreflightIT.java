package io.jccl.spark.internal.job;

import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.util.List;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.junit.jupiter.api.Test;

class PreflightIT {
  /** Connect's client cannot share a class path with this Spark, so its errors stand in for it. */
  @Test
  void refusesASessionOfSparkConnect() {
    for (Throwable error : List.of(new UnsupportedOperationException(), new NoSuchMethodError())) {
      assertThatIllegalStateException()
          .isThrownBy(() -> Preflight.refuseConnect(() -> ExceptionUtils.rethrow(error)))
          .withMessageContainingAll("Spark Connect", "spark-submit");
    }
  }
}
