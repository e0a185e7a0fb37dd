package io.jccl.spark.internal.driver;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Answers, on the driver, the questions of a job's ranks. A rank waits for each answer, so a job
 * can move data of any size in pieces, with no queue that grows.
 *
 * <p>The responder runs on the one thread that serves all plugins' requests, so it must not wait.
 * Questions and answers are made of JDK types, the only ones that Spark's RPC layer can load.
 */
@FunctionalInterface
public interface Responder {
  /** The responder of a job whose ranks ask nothing. */
  Responder NONE = question -> null;

  @Nullable Object answer(List<?> question);
}
