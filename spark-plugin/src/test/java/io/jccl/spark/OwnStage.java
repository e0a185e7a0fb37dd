package io.jccl.spark;

import java.io.Serializable;
import java.util.List;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.Function;
import org.apache.spark.sql.SparkSession;
import scala.collection.Iterator;
import scala.collection.JavaConverters;
import scala.reflect.ClassTag$;
import scala.runtime.AbstractFunction1;

/** A barrier stage as a user builds it, without the runner. Each task gets its partition id. */
public final class OwnStage<R> extends AbstractFunction1<Iterator<Object>, Iterator<R>>
    implements Serializable {
  private final Function<Integer, R> body;

  private OwnStage(Function<Integer, R> body) {
    this.body = body;
  }

  public static <R> JavaRDD<R> of(SparkSession spark, int tasks, Function<Integer, R> body) {
    return JavaSparkContext.fromSparkContext(spark.sparkContext())
        .parallelize(List.of(), tasks)
        .rdd()
        .barrier()
        .mapPartitions(new OwnStage<>(body), false, ClassTag$.MODULE$.<R>apply(Object.class))
        .toJavaRDD();
  }

  @Override
  public Iterator<R> apply(Iterator<Object> rows) {
    try {
      R result = body.call(TaskContext.getPartitionId());
      return JavaConverters.asScalaIterator(List.of(result).iterator());
    } catch (Exception e) {
      return ExceptionUtils.rethrow(e);
    }
  }
}
