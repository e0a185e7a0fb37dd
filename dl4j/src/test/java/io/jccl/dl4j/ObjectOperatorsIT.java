package io.jccl.dl4j;

import static io.jccl.dl4j.Samples.onRanks;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.apache.spark.ml.linalg.Matrices;
import org.apache.spark.ml.linalg.Vectors;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** The object operators on the values of ND4J and Spark ML, which only this module can see. */
class ObjectOperatorsIT {
  /** It is not Serializable itself. */
  record Weights(INDArray array) {}

  @Test
  void anArrayArrivesWithItsData() {
    INDArray matrix = Nd4j.createFromArray(new double[][] {{1, 2, 3}, {4, 5, 6}});
    List<Object> values = List.of(matrix, matrix.getColumn(1), new Weights(matrix));
    List<Object> copy = onRanks(2, comm -> comm.broadcastObject(values, 0)).get(1);
    INDArray copied = (INDArray) copy.get(0);
    assertThat(copied.toDoubleMatrix()).isDeepEqualTo(new double[][] {{1, 2, 3}, {4, 5, 6}});
    assertThat(((INDArray) copy.get(1)).toDoubleVector()).containsExactly(2, 5);
    assertThat(((Weights) copy.get(2)).array()).isSameAs(copied);
    copied.assign(0);
    assertThat(matrix.sumNumber().doubleValue()).isEqualTo(21);
  }

  @Test
  void vectorsAndMatricesArriveEqual() {
    List<Object> values =
        List.of(
            Vectors.dense(1.5, -2),
            Vectors.sparse(1000, new int[] {3, 999}, new double[] {1, 2}),
            Matrices.dense(2, 2, new double[] {1, 2, 3, 4}).transpose());
    assertThat(onRanks(2, comm -> comm.broadcastObject(values, 0)).get(1)).isEqualTo(values);
  }
}
