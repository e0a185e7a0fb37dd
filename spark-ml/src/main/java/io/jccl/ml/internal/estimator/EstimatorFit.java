package io.jccl.ml.internal.estimator;

import static io.jccl.internal.settings.Settings.quote;

import io.jccl.ElementType;
import io.jccl.ml.DataFrameTrainer;
import io.jccl.ml.RegressionCols;
import io.jccl.ml.TrainingEstimator;
import io.jccl.ml.TrainingParams;
import io.jccl.ml.internal.rows.ColumnNames;
import io.jccl.ml.internal.rows.ColumnParams;
import io.jccl.ml.internal.rows.Features;
import io.jccl.ml.internal.rows.InputLayout;
import io.jccl.ml.internal.rows.InputLayout.Output;
import io.jccl.ml.internal.rows.ModelProbe;
import io.jccl.ml.internal.rows.ModelProbe.LossKind;
import io.jccl.ml.internal.rows.NumericColumn;
import io.jccl.ml.internal.rows.Schemas;
import io.jccl.ml.internal.stage.RankSettings;
import io.jccl.ml.internal.stage.TrainerAccess;
import io.jccl.ml.internal.transform.Head;
import io.jccl.ml.internal.transform.ModelSignature;
import io.jccl.ml.internal.transform.PredictionColumns;
import io.jccl.spark.internal.job.SparkCluster;
import io.jccl.training.TrainingReport;
import io.jccl.training.internal.rows.LabelFormat;
import io.jccl.training.internal.rows.RowFormat;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.spark.ml.PredictorParams;
import org.apache.spark.ml.param.Param;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructType;

/**
 * The steps of an estimator's fit that do not depend on the deep learning framework: it checks the
 * schema, splits off the validation rows, configures a trainer from the Params, and works out what
 * the model predicts.
 */
public final class EstimatorFit<E extends TrainingParams & PredictorParams> {
  private final E params;

  /** These are the heads of the last fit, once its rows' format is known. */
  private List<Head> heads = List.of();

  public EstimatorFit(E params) {
    this.params = params;
  }

  public static void setDefaults(TrainingParams params) {
    params.setDefault(params.inputShape(), new int[0]);
    params.setDefault(params.epochs(), 1);
    params.setDefault(params.batchSize(), 32);
    params.setDefault(params.batchesPerStep(), 1);
    params.setDefault(params.shuffle(), true);
    params.setDefault(params.minImprovement(), 0.0);
    params.setDefault(params.maxSkippedSteps(), 0);
    RankSettings.setDefaults(params);
    params.setDefault(params.compression(), "float32");

    params.setDefault(params.predictionBatchSize(), 256);
  }

  /** Returns whether a label holds classes, and not targets. */
  private boolean classifies(String label) {
    return params instanceof RegressionCols<?> classifier
        && !List.of(classifier.getRegressionCols()).contains(label);
  }

  private ColumnNames features() {
    return ColumnParams.ofFeatures(params).get();
  }

  /** Returns the labels that hold classes. */
  public List<String> classLabels() {
    return labels().columns().stream().filter(this::classifies).toList();
  }

  private ColumnNames labels() {
    return ColumnParams.ofLabels(params).get();
  }

  /**
   * Checks the columns, and returns the schema that the model's {@code transform} will give. It
   * reads no data, so that a Pipeline finds faults before its first stage runs.
   */
  public StructType transformSchema(StructType schema) {
    Features.of(schema, features(), params.getInputShape());
    requireSomeClasses(labels().columns());
    List<Head> expected =
        labels().columns().stream().map(label -> expectedHead(schema, label)).toList();
    checkOtherColumns(schema);
    return PredictionColumns.of(expected, params).appendTo(schema);
  }

  private void requireSomeClasses(List<String> names) {
    if (params instanceof RegressionCols<?> classifier) {
      List<String> targets = List.of(classifier.getRegressionCols());
      if (!names.containsAll(targets) || targets.containsAll(names)) {
        throw new IllegalArgumentException(
            "regressionCols must be some but not all of %s, but is %s".formatted(names, targets));
      }
    }
  }

  private Head expectedHead(StructType schema, String label) {
    DataType type = Schemas.fieldOf(schema, label).dataType();
    DataType element = type instanceof ArrayType array ? array.elementType() : type;
    if (classifies(label) && !(element instanceof NumericType || element instanceof BooleanType)) {
      throw wrongType(label, type, "class numbers from 0, as StringIndexer makes them");
    }
    return Head.before(NumericColumn.of(schema, label), classifies(label));
  }

  private void checkOtherColumns(StructType schema) {
    if (isNamed(params.weightCol())) {
      DataType weight = Schemas.fieldOf(schema, params.getWeightCol()).dataType();
      if (!(weight instanceof NumericType)) {
        throw wrongType(params.getWeightCol(), weight, "numbers");
      }
    }
    if (isNamed(params.validationIndicatorCol())) {
      DataType indicator = Schemas.fieldOf(schema, params.getValidationIndicatorCol()).dataType();
      if (!(indicator instanceof BooleanType)) {
        throw wrongType(params.getValidationIndicatorCol(), indicator, "booleans");
      }
    } else if (params.isDefined(params.patience())) {
      throw new IllegalArgumentException(
          "patience needs rows to validate on: call setValidationIndicatorCol");
    }
  }

  private static IllegalArgumentException wrongType(String column, DataType type, String expected) {
    return new IllegalArgumentException(
        "Column %s holds %s; expected %s".formatted(quote(column), type.simpleString(), expected));
  }

  /**
   * Returns the signature of a model that is not trained here. It runs the model on a row like the
   * example's first. Its heads are named after the labels if those are set, or else the outputs.
   */
  public ModelSignature signatureOf(ModelProbe model, Dataset<Row> example) {
    Features.of(example.schema(), features(), params.getInputShape());
    Dataset<Row> columns =
        example.select(
            features().columns().stream().distinct().map(Schemas::column).toArray(Column[]::new));
    Row first =
        SparkCluster.firstRow(columns)
            .orElseThrow(
                () ->
                    new IllegalArgumentException(
                        "The DataFrame is empty, but must show what a row is like"));
    InputLayout layout =
        Features.of(columns.schema(), features(), params.getInputShape()).layoutFor(first, model);
    List<String> names = layout.outputs().stream().map(Output::name).toList();
    if (params.isSet(params.labelCols())) {
      names =
          IntStream.of(labels().indicesFor(names, "output"))
              .mapToObj(labels().columns()::get)
              .toList();
    }
    requireSomeClasses(names);
    List<Head> found = new ArrayList<>();
    for (int i = 0; i < names.size(); i++) {
      Output output = layout.outputs().get(i);
      boolean isOneNumber =
          output.width() == 1
              || model.lossKind(i, names.get(i), output.width()) == LossKind.MIXTURE_DENSITY;
      found.add(Head.of(names.get(i), output, classifies(names.get(i)), isOneNumber));
    }
    return ModelSignature.of(layout.features(), found);
  }

  /** Returns the signature of the model that the configured trainer has trained. */
  public ModelSignature signatureAfter(TrainingReport fit) {
    return ModelSignature.of(fit.features(), heads);
  }

  /**
   * Gives the trainer the validation rows, if there are any, and returns the rows to train on.
   *
   * @param check throws if the network does not suit these heads. It runs before any training
   */
  public Dataset<Row> prepare(
      Dataset<Row> data, DataFrameTrainer<?> trainer, Consumer<List<Head>> check) {
    Consumer<RowFormat> onFormat =
        format -> {
          heads = format.labels().stream().map(label -> headOf(label, data.schema())).toList();
          check.accept(heads);
        };
    TrainerAccess.set(trainer, new TrainerAccess.Options("setRanks", classLabels(), onFormat));
    if (!isNamed(params.validationIndicatorCol())) {
      return data;
    }
    Column validates = Schemas.column(params.getValidationIndicatorCol());
    refuseNullIndicators(data, params.getValidationIndicatorCol());
    trainer.validation(data.where(validates));
    return data.where(validates.equalTo(false));
  }

  private Head headOf(LabelFormat label, StructType schema) {
    String name = label.tensor().name();
    return Head.of(NumericColumn.of(schema, name), label, classifies(name));
  }

  /**
   * The nulls are counted, and not filtered out. A filter would empty the query's shuffles, which
   * Spark then drops from its plan, so that they could not be found and removed.
   */
  private static void refuseNullIndicators(Dataset<Row> data, String column) {
    if (!Schemas.fieldOf(data.schema(), column).nullable()) {
      return;
    }
    Column nulls = functions.count(functions.when(Schemas.column(column).isNull(), 1));
    if (SparkCluster.firstRow(data.select(nulls)).orElseThrow().getLong(0) > 0) {
      throw new IllegalArgumentException(
          "Column %s holds null, but each row must be for training or for validation"
              .formatted(quote(column)));
    }
  }

  /** Sets the feature columns of a model that is made without a fit, unless there are none. */
  public static <T extends TrainingEstimator<T>> T withFeatures(T estimator, String[] columns) {
    if (columns.length == 1) {
      estimator.set("featuresCol", columns[0]);
    }
    return columns.length > 1 ? estimator.setFeaturesCols(columns) : estimator;
  }

  /** Gives the trainer the settings of the Params. */
  public void configure(DataFrameTrainer<?> trainer) {
    features().giveTo(trainer::features, trainer::features);
    labels().giveTo(trainer::labels, trainer::labels);
    trainer
        .epochs(params.getEpochs())
        .batchSize(params.getBatchSize())
        .accumulate(params.getBatchesPerStep())
        .shuffle(params.getShuffle())
        .skipNonFiniteSteps(params.getMaxSkippedSteps())
        .maxRestarts(params.getMaxRestarts())
        .compression(ElementType.valueOf(params.getCompression().toUpperCase(Locale.ROOT)))
        .showProgress(params.getShowProgress());
    if (params.getInputShape().length > 0) {
      trainer.inputShape(params.getInputShape());
    }
    if (isNamed(params.weightCol())) {
      trainer.weight(params.getWeightCol());
    }
    if (isNamed(params.checkpointDir())) {
      trainer.checkpoints(params.getCheckpointDir());
    }
    ifSet(params.ranks(), count -> trainer.ranks((int) count));
    ifSet(params.minRanks(), count -> trainer.minRanks((int) count));
    ifSet(params.maxRanks(), count -> trainer.maxRanks((int) count));
    ifSet(params.seed(), seed -> trainer.seed((long) seed));
    ifSet(
        params.patience(),
        epochs -> trainer.earlyStopping((int) epochs, params.getMinImprovement()));
    ifSet(params.checkpointInterval(), steps -> trainer.checkpointEvery((int) steps));
    ifSet(params.memoryBudget(), bytes -> trainer.memoryBudget((long) bytes));
    ifSet(params.overlap(), on -> trainer.overlap((boolean) on));
    ifSet(params.shardUpdater(), on -> trainer.shardUpdater((boolean) on));
    ifSet(params.syncBatchNorm(), on -> trainer.syncBatchNorm((boolean) on));
    ifSet(params.sparseEmbeddings(), on -> trainer.sparseEmbeddings((boolean) on));

    RankSettings.parse(params.getOptions()).forEach(trainer::option);
  }

  /** Spark ML takes an empty name for no name. */
  private boolean isNamed(Param<String> param) {
    return params.isDefined(param) && !params.getOrDefault(param).isEmpty();
  }

  private <T> void ifSet(Param<T> param, Consumer<T> action) {
    if (params.isDefined(param)) {
      action.accept(params.getOrDefault(param));
    }
  }
}
