package io.jccl.ml.internal.rows;

import java.util.List;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.Params;
import org.apache.spark.ml.param.StringArrayParam;

/**
 * The three Params that name a stage's feature columns, or its label columns.
 *
 * @param one is Spark's own Param for a single column
 * @param tensorNames names the network's input or output for each of {@code several}
 */
public record ColumnParams(
    Params stage, Param<String> one, StringArrayParam several, StringArrayParam tensorNames) {
  /** Throws IllegalArgumentException if the user has set both the single column and several. */
  public ColumnNames get() {
    if (!stage.isSet(several)) {
      return ColumnNames.inOrder(stage.getOrDefault(one));
    }
    if (stage.isSet(one)) {
      throw new IllegalArgumentException(
          "Both %s and %s are set; clear one of them".formatted(one.name(), several.name()));
    }
    return new ColumnNames(
        List.of(stage.getOrDefault(several)),
        stage.isSet(tensorNames) ? List.of(stage.getOrDefault(tensorNames)) : List.of());
  }

  /** Replaces whatever columns were set. */
  public void set(ColumnNames names) {
    stage.clear(one);
    stage.set(several, names.columns().toArray(String[]::new));
    stage.set(tensorNames, names.tensorNames().toArray(String[]::new));
  }

  public static ColumnParams ofFeatures(Params stage) {
    return of(stage, "featuresCol", "inputNames");
  }

  public static ColumnParams ofLabels(Params stage) {
    return of(stage, "labelCol", "outputNames");
  }

  /** The Params are found by name, since the interfaces that declare them depend on this class. */
  @SuppressWarnings("unchecked") // Each name is that of a Param of the type to which it is cast.
  private static ColumnParams of(Params stage, String one, String tensorNames) {
    return new ColumnParams(
        stage,
        (Param<String>) (Param<?>) stage.getParam(one),
        (StringArrayParam) (Param<?>) stage.getParam(one + "s"),
        (StringArrayParam) (Param<?>) stage.getParam(tensorNames));
  }
}
