package io.jccl.spark.internal.job;

import io.jccl.internal.launch.RankBody;
import io.jccl.spark.internal.executor.TaskRank;
import io.jccl.spark.internal.wire.SparkSettings;
import java.io.Serializable;
import java.util.Collections;
import java.util.Map;
import org.apache.commons.lang3.exception.ExceptionUtils;
import scala.collection.JavaConverters;
import scala.runtime.AbstractFunction1;

/**
 * What each barrier task runs. It is a Scala function, since only Spark's Scala API has barrier
 * stages.
 */
final class RankTask<T, R>
    extends AbstractFunction1<scala.collection.Iterator<T>, scala.collection.Iterator<R>>
    implements Serializable {
  private static final long serialVersionUID = 1;

  private final RankBody<T, R> body;
  private final Map<String, String> options;
  private final boolean reproducible;
  private final SparkSettings settings;
  private final String inboxAddress;

  RankTask(
      RankBody<T, R> body,
      Map<String, String> options,
      boolean reproducible,
      SparkSettings settings,
      String inboxAddress) {
    this.body = body;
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
      var own = new RankRows<>(rows);
      R result = new JobRank(rank, own, options, reproducible).run(body, own);
      return JavaConverters.asScalaIterator(Collections.singleton(result).iterator());
    } catch (Exception error) {
      return ExceptionUtils.rethrow(error);
    }
  }
}
