package io.jccl.spark.internal.job;

import io.jccl.Communicator;
import io.jccl.spark.internal.executor.TaskRank;
import io.jccl.spark.internal.wire.SparkSettings;
import java.io.Serializable;
import java.util.Collections;
import java.util.Iterator;
import java.util.Map;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.api.java.function.Function2;
import scala.collection.JavaConverters;
import scala.runtime.AbstractFunction1;

/** The body of each barrier task. Spark's Java API has no barrier, hence a Scala function. */
final class RankTask<T, R>
    extends AbstractFunction1<scala.collection.Iterator<T>, scala.collection.Iterator<R>>
    implements Serializable {
  private static final long serialVersionUID = 1;

  private final Function2<Communicator, Iterator<T>, R> function;
  private final Map<String, String> options;
  private final SparkSettings settings;
  private final String inboxAddress;

  RankTask(
      Function2<Communicator, Iterator<T>, R> function,
      Map<String, String> options,
      SparkSettings settings,
      String inboxAddress) {
    this.function = function;
    this.options = options;
    this.settings = settings;
    this.inboxAddress = inboxAddress;
  }

  /**
   * The task's end closes the communicator; a failure aborts it, after the driver has the cause.
   */
  @Override
  public scala.collection.Iterator<R> apply(scala.collection.Iterator<T> rows) {
    TaskRank rank = TaskRank.current();
    rank.belongTo(settings, inboxAddress);
    try {
      R result = function.call(rank.join(options), JavaConverters.asJavaIterator(rows));
      return JavaConverters.asScalaIterator(Collections.singleton(result).iterator());
    } catch (Throwable error) {
      report(rank, error);
      return ExceptionUtils.rethrow(error);
    }
  }

  private static void report(TaskRank rank, Throwable error) {
    try {
      if (!rank.isKilled()) {
        rank.tellDriver(RankFailure.of(rank, error));
      }
    } catch (RuntimeException unreported) {
      error.addSuppressed(unreported);
    }
  }
}
