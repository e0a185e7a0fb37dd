package io.jccl.ml.internal.optimize;

import breeze.linalg.DenseVector;
import breeze.linalg.DenseVector$mcD$sp;
import breeze.optimize.DiffFunction;
import java.lang.invoke.LambdaMetafactory;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Arrays;
import scala.Tuple2;

/**
 * A function for Breeze to minimize, which remembers its last point, since a line search ends on
 * the point that the optimizer asks for next.
 */
abstract class BreezeFunction {
  private double[] lastPoint = {};
  private Tuple2<Object, DenseVector<Object>> last = new Tuple2<>(0.0, vectorOf(lastPoint));

  /** Returns Breeze's class that is specialized for doubles, which boxes no element. */
  static DenseVector<Object> vectorOf(double[] values) {
    return new DenseVector$mcD$sp(values);
  }

  /** The optimizers make only vectors that span their whole array. */
  static double[] valuesOf(DenseVector<Object> vector) {
    return vector.data$mcD$sp();
  }

  /** Returns the objective, and writes its gradient into an array that holds zeros. */
  abstract double evaluate(double[] point, double[] gradient);

  /** Returns whether the condition holds on every rank that runs the optimizer. */
  abstract boolean holdsEverywhere(boolean condition);

  final Tuple2<Object, DenseVector<Object>> calculate(DenseVector<Object> vector) {
    double[] point = valuesOf(vector);
    if (!holdsEverywhere(Arrays.equals(point, lastPoint))) {
      double[] gradient = new double[point.length];
      last = new Tuple2<>(evaluate(point, gradient), vectorOf(gradient));
      lastPoint = lastPoint.length == point.length ? lastPoint : new double[point.length];
      System.arraycopy(point, 0, lastPoint, 0, point.length);
    }
    return last;
  }

  /**
   * Returns {@link #calculate} as Breeze's interface. Java source cannot implement that, since it
   * has two methods {@code apply} that differ only in their return types. So this asks the JDK for
   * the lambda that the compiler would refuse.
   */
  @SuppressWarnings("unchecked") // The lambda's method has these types.
  final DiffFunction<DenseVector<Object>> forBreeze() {
    MethodHandles.Lookup lookup = MethodHandles.lookup();
    MethodType ofCalculate = MethodType.methodType(Tuple2.class, DenseVector.class);
    try {
      return (DiffFunction<DenseVector<Object>>)
          LambdaMetafactory.metafactory(
                  lookup,
                  "calculate",
                  MethodType.methodType(DiffFunction.class, BreezeFunction.class),
                  MethodType.methodType(Tuple2.class, Object.class),
                  lookup.findVirtual(BreezeFunction.class, "calculate", ofCalculate),
                  ofCalculate)
              .getTarget()
              .invokeExact(this);
    } catch (Throwable e) {
      throw new IllegalStateException("This Spark's Breeze has another DiffFunction", e);
    }
  }
}
