package io.jccl.spark.internal.job;

import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.SparkSession;
import scala.Option;

/**
 * A job's data, whether it is a Dataset or an RDD.
 *
 * @param rows gives the data as it is partitioned, which may already run the query's shuffles
 * @param shuffle spreads those rows over a number of partitions
 * @param hasDefaultProfile whether it is known, without getting the rows, that their tasks take the
 *     application's default resources. The slots can then be checked before any data is read.
 */
record Input<T>(
    SparkContext spark,
    Option<SparkSession> session,
    Supplier<JavaRDD<T>> rows,
    BiFunction<JavaRDD<T>, Integer, JavaRDD<T>> shuffle,
    boolean hasDefaultProfile) {

  static <T> Input<T> of(JavaRDD<T> data) {
    Option<SparkSession> active = SparkSession.getActiveSession();
    return new Input<>(
        data.context(),
        active.isDefined() ? active : SparkSession.getDefaultSession(),
        () -> data,
        JavaRDD::repartition,
        Profiles.isDefault(Profiles.of(data.rdd())));
  }

  /**
   * Shuffles in Spark SQL's compact row format. The shuffle starts from the RDD whose partitions
   * were counted, since a new plan would run the query's own shuffles a second time.
   */
  static <T> Input<T> of(Dataset<T> data) {
    SparkSession session = data.sparkSession();
    return of(
        data,
        data::javaRDD,
        (rows, partitions) -> {
          JavaRDD<T> shuffled =
              session.createDataset(rows.rdd(), data.encoder()).repartition(partitions).javaRDD();
          // The optimizer may drop the shuffle of data that it finds empty.
          return shuffled.getNumPartitions() == partitions
              ? shuffled
              : shuffled.repartition(partitions);
        });
  }

  /** Takes the session and the resource profile from the Dataset that the rows come from. */
  static <T> Input<T> of(
      Dataset<?> source,
      Supplier<JavaRDD<T>> rows,
      BiFunction<JavaRDD<T>, Integer, JavaRDD<T>> shuffle) {
    return new Input<>(
        contextOf(source),
        Option.apply(source.sparkSession()),
        rows,
        shuffle,
        !Profiles.mayBeSetFor(source));
  }

  static SparkContext contextOf(Dataset<?> data) {
    return Preflight.refuseConnect(() -> data.sparkSession().sparkContext());
  }
}
