package io.jccl.ml.internal.transform;

import io.jccl.ml.internal.rows.Schemas;
import io.jccl.training.internal.rows.TensorFormat.Steps;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.ml.PredictorParams;
import org.apache.spark.ml.attribute.AttributeGroup;
import org.apache.spark.ml.attribute.NominalAttribute;
import org.apache.spark.ml.attribute.NumericAttribute;
import org.apache.spark.ml.classification.ProbabilisticClassifierParams;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * The columns that a model appends: three for each head that classifies, and one for each other. An
 * empty name turns a column off, as everywhere in Spark ML. With several heads, a column's name
 * ends in an underscore and the head's name.
 *
 * @param thresholds one number for each class, by which its probability is divided; or none
 */
public record PredictionColumns(
    List<Head> heads, String raw, String probability, String prediction, double[] thresholds)
    implements Serializable {

  public static PredictionColumns of(List<Head> heads, PredictorParams params) {
    if (params instanceof ProbabilisticClassifierParams classifier) {
      return new PredictionColumns(
          heads,
          classifier.getRawPredictionCol(),
          classifier.getProbabilityCol(),
          params.getPredictionCol(),
          params.isDefined(classifier.thresholds()) ? classifier.getThresholds() : new double[0]);
    }
    return new PredictionColumns(heads, "", "", params.getPredictionCol(), new double[0]);
  }

  /**
   * Throws IllegalArgumentException if there are thresholds, but not one for each class of every
   * head.
   */
  void requireThresholdsFit() {
    for (Head head : heads) {
      if (thresholds.length > 0 && head.classifies() && thresholds.length != head.classes()) {
        throw new IllegalArgumentException(
            "There are %d thresholds for %d classes".formatted(thresholds.length, head.classes()));
      }
    }
  }

  /** Appends the columns, with the attributes that Spark's own models give theirs. */
  public StructType appendTo(StructType schema) {
    StructType result = schema;
    for (Head head : heads) {
      String suffix = heads.size() == 1 ? "" : "_" + head.name();
      for (String name : head.classifies() ? List.of(raw, probability) : List.<String>of()) {
        if (!name.isEmpty()) {
          AttributeGroup scores =
              head.outputs() > 0
                  ? new AttributeGroup(name + suffix, head.classes())
                  : new AttributeGroup(name + suffix);
          result = Schemas.with(result, overSteps(head, scores.toStructField()));
        }
      }
      if (!prediction.isEmpty()) {
        result = Schemas.with(result, overSteps(head, predictionField(head, prediction + suffix)));
      }
    }
    return result;
  }

  private static StructField predictionField(Head head, String name) {
    if (head.classifies()) {
      NominalAttribute any = NominalAttribute.defaultAttr().withName(name);
      return (head.outputs() > 0 ? any.withNumValues(head.classes()) : any).toStructField();
    }
    if (head.shape().isEmpty()) {
      return NumericAttribute.defaultAttr().withName(name).toStructField();
    }
    DataType type = head.vector() ? SQLDataTypes.VectorType() : DataTypes.DoubleType;
    for (int i = head.vector() ? 1 : 0; i < head.shape().size(); i++) {
      type = DataTypes.createArrayType(type, false);
    }
    return DataTypes.createStructField(name, type, false);
  }

  private static StructField overSteps(Head head, StructField field) {
    return head.steps() == Steps.EVERY
        ? DataTypes.createStructField(
            field.name(), DataTypes.createArrayType(field.dataType(), false), false)
        : field;
  }

  /** Returns the columns' values, from a row's outputs by head and step. */
  List<Object> valuesOf(List<double[][]> outputs, List<OutputMeaning> meanings) {
    List<Object> values = new ArrayList<>();
    for (int i = 0; i < heads.size(); i++) {
      Head head = heads.get(i);
      double[][] steps = outputs.get(i);
      for (Function<double[], Object> column : columnsOf(head, meanings.get(i))) {
        values.add(
            head.steps() == Steps.EVERY
                ? Stream.of(steps).map(column).toList()
                : column.apply(steps[steps.length - 1]));
      }
    }
    return values;
  }

  private List<Function<double[], Object>> columnsOf(Head head, OutputMeaning meaning) {
    List<Function<double[], Object>> columns = new ArrayList<>();
    if (head.classifies() && !raw.isEmpty()) {
      columns.add(outputs -> Vectors.dense(meaning.rawOf(outputs)));
    }
    if (head.classifies() && !probability.isEmpty()) {
      columns.add(outputs -> Vectors.dense(meaning.probabilitiesOf(meaning.rawOf(outputs))));
    }
    if (!prediction.isEmpty()) {
      columns.add(
          outputs ->
              head.classifies() ? classOf(outputs, meaning) : targetsOf(outputs, head, meaning));
    }
    return columns;
  }

  private Object classOf(double[] outputs, OutputMeaning meaning) {
    double[] ranked = meaning.rawOf(outputs);
    if (thresholds.length > 0) {
      double[] probabilities = meaning.probabilitiesOf(ranked);
      ranked = new double[probabilities.length];
      Arrays.setAll(ranked, i -> probabilities[i] == 0 ? 0 : probabilities[i] / thresholds[i]);
    }
    return (double) Vectors.dense(ranked).argmax();
  }

  private static Object targetsOf(double[] outputs, Head head, OutputMeaning meaning) {
    return nested(
        head.targets() == 1 ? new double[] {meaning.numberOf(outputs)} : outputs,
        head.shape(),
        head.vector());
  }

  private static Object nested(double[] values, List<Integer> shape, boolean vector) {
    if (shape.isEmpty()) {
      return values[0];
    }
    if (vector && shape.size() == 1) {
      return Vectors.dense(values);
    }
    int length = values.length / shape.get(0);
    return IntStream.range(0, shape.get(0))
        .mapToObj(
            i ->
                nested(
                    Arrays.copyOfRange(values, i * length, (i + 1) * length),
                    shape.subList(1, shape.size()),
                    vector))
        .toList();
  }
}
