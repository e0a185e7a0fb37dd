package io.jccl.spark.internal.job;

import io.jccl.Communicator;
import io.jccl.JcclException;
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
  private final boolean reproducible;
  private final SparkSettings settings;
  private final String inboxAddress;

  RankTask(
      Function2<Communicator, Iterator<T>, R> function,
      Map<String, String> options,
      boolean reproducible,
      SparkSettings settings,
      String inboxAddress) {
    this.function = function;
    this.options = options;
    this.reproducible = reproducible;
    this.settings = settings;
    this.inboxAddress = inboxAddress;
  }

  @Override
  public scala.collection.Iterator<R> apply(scala.collection.Iterator<T> rows) {
    TaskRank rank = TaskRank.current();
    rank.belongTo(settings, inboxAddress);
    try {
      Iterator<T> own = new RankRows<>(rows);
      Communicator communicator = rank.joinOnceAllHaveInput(options, reproducible);
      R result = function.call(communicator, own);
      // After a failure the task's end closes it, once it is aborted.
      communicator.close();
      return JavaConverters.asScalaIterator(Collections.singleton(result).iterator());
    } catch (Throwable error) {
      report(rank, error);
      return ExceptionUtils.rethrow(error);
    }
  }

  /** The driver has the cause before any rank can echo it, and the ranks' last calls later. */
  private static void report(TaskRank rank, Throwable error) {
    try {
      JcclException ours = ExceptionUtils.throwableOfType(error, JcclException.class);
      if (ours == null
          ? rank.isKilled()
          : ours.reason() == JcclException.Reason.CANCELLED && rank.isKilled()) {
        return;
      }
      rank.tellDriver(RankFailure.of(rank, error, ""));
      if (ours == null) {
        rank.tellDriver(RankFailure.of(rank, error, rank.abort(error)));
      }
    } catch (RuntimeException unreported) {
      error.addSuppressed(unreported);
    }
  }
}
