package io.jccl.dl4j;

import org.apache.spark.ml.evaluation.Evaluator;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.DefaultParamsReader;
import org.apache.spark.ml.util.DefaultParamsWritable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.sql.Dataset;

/** In place of Spark's RegressionEvaluator, whose classes Spark has not registered with Kryo. */
public final class SquaredError extends Evaluator implements DefaultParamsWritable {
  private final String uid;

  public SquaredError(String uid) {
    this.uid = uid;
  }

  public static MLReader<SquaredError> read() {
    return new DefaultParamsReader<>();
  }

  @Override
  public double evaluate(Dataset<?> scored) {
    return scored.selectExpr("avg(pow(prediction - label, 2))").first().getDouble(0);
  }

  @Override
  public boolean isLargerBetter() {
    return false;
  }

  @Override
  public String uid() {
    return uid;
  }

  @Override
  public SquaredError copy(ParamMap extra) {
    return this;
  }
}
