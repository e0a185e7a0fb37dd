package io.jccl.benchmarks;

import io.jccl.Communicator;
import io.jccl.spark.Jccl;
import java.io.Serializable;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaSparkContext;
import scala.collection.Iterator;
import scala.collection.JavaConverters;
import scala.reflect.ClassTag$;
import scala.runtime.AbstractFunction1;

/** A barrier task that opens a communicator, and makes the first call on it. */
final class Opening extends AbstractFunction1<Iterator<Integer>, Iterator<Double>>
    implements Serializable {

  /** The median over so many stages, for the task that came last and so waited for no other. */
  static double millis(JavaSparkContext spark, int stages) {
    var stage =
        spark
            .parallelize(List.of(0, 1), 2)
            .rdd()
            .barrier()
            .mapPartitions(new Opening(), false, ClassTag$.MODULE$.<Double>apply(Double.class))
            .toJavaRDD();
    return Rounds.median(
        IntStream.range(0, stages).mapToDouble(unused -> Collections.min(stage.collect())));
  }

  @Override
  public Iterator<Double> apply(Iterator<Integer> rows) {
    long start = System.nanoTime();
    try (Communicator communicator = Jccl.communicator()) {
      communicator.barrier();
      return JavaConverters.asScalaIterator(List.of((System.nanoTime() - start) / 1e6).iterator());
    }
  }
}
