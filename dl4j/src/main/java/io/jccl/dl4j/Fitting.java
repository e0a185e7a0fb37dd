package io.jccl.dl4j;

import static io.jccl.internal.settings.Settings.quote;

import io.jccl.ElementType;
import io.jccl.dl4j.internal.data.Features;
import io.jccl.dl4j.internal.ml.Head;
import io.jccl.dl4j.internal.ml.Inference;
import io.jccl.dl4j.internal.ml.NetworkFile;
import io.jccl.dl4j.internal.ml.Schemas;
import io.jccl.dl4j.internal.ml.Scorer;
import io.jccl.dl4j.internal.network.Layers;
import io.jccl.dl4j.internal.network.Network;
import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;
import org.apache.spark.ml.PredictorParams;
import org.apache.spark.ml.param.Param;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructType;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;

/** The work of both estimators: from their Params to a run of the trainer. */
record Fitting<E extends Dl4jEstimator<E> & PredictorParams>(E params, Head head) {

  static void setDefaults(Dl4jParams params) {
    params.setDefault(params.inputShape(), new int[0]);
    params.setDefault(params.epochs(), 1);
    params.setDefault(params.batchSize(), 32);
    params.setDefault(params.batchesPerStep(), 1);
    params.setDefault(params.shuffle(), true);
    params.setDefault(params.minImprovement(), 0.0);
    params.setDefault(params.maxSkippedSteps(), 0);
    params.setDefault(params.maxRestarts(), 3);
    params.setDefault(params.compression(), "float32");
    params.setDefault(params.options(), new String[0]);
    params.setDefault(params.showProgress(), true);
    params.setDefault(params.predictionBatchSize(), 256);
  }

  /** Reads no data, so that a Pipeline finds these faults before its first stage runs. */
  void check(StructType schema) {
    if (!params.isDefined(params.configuration())) {
      throw new IllegalArgumentException("There is no network to train: call setNetwork first");
    }
    Features.of(schema, List.of(params.getFeaturesCol()), params.getInputShape());
    DataType label = Features.fieldOf(schema, params.getLabelCol()).dataType();
    if (!(label instanceof NumericType || label instanceof BooleanType)) {
      throw wrongType(
          params.getLabelCol(),
          label,
          head == Head.CLASSES ? "class numbers from 0, as StringIndexer makes them" : "numbers");
    }
    if (names(params.weightCol())) {
      DataType weight = Features.fieldOf(schema, params.getWeightCol()).dataType();
      if (!(weight instanceof NumericType)) {
        throw wrongType(params.getWeightCol(), weight, "numbers");
      }
    }
    if (names(params.validationIndicatorCol())) {
      DataType indicator = Features.fieldOf(schema, params.getValidationIndicatorCol()).dataType();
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

  Learnt fit(Dataset<Row> data) {
    Network network = new StartingNetwork(params).build();
    int outputs = countOutputs(network, data);
    // This refuses an unfit network before any work is spent on it.
    head.linkOf(network, outputs);
    if (head == Head.CLASSES && outputs == 1) {
      // The trainer would take any share between the two classes.
      Column label = Schemas.column(params.getLabelCol()).cast("double");
      refuseRows(
          data,
          params.getLabelCol(),
          label.notEqual(0).and(label.notEqual(1)),
          "the network's one output stands for the classes 0 and 1");
    }
    Dl4jTrainer trainer = trainer();
    Dataset<Row> training = data;
    if (names(params.validationIndicatorCol())) {
      Column validates = Schemas.column(params.getValidationIndicatorCol());
      refuseRows(
          data,
          params.getValidationIndicatorCol(),
          validates.isNull(),
          "each row must be for training or for validation");
      trainer.validation(data.where(validates));
      training = data.where(validates.equalTo(false));
    }
    TrainingSummary summary = trainer.fit(network, training);
    return new Learnt(
        new Inference(NetworkFile.of(network, summary.features(), outputs), head), summary);
  }

  /** Only an OutputLayer states its width. Any other is found by running the first row. */
  private int countOutputs(Network network, Dataset<Row> data) {
    Layer last = network.outputLayer();
    if (last != null && Layers.configurationOf(last) instanceof OutputLayer output) {
      return Math.toIntExact(output.getNOut());
    }
    String column = params.getFeaturesCol();
    List<Row> first = data.select(Schemas.column(column)).takeAsList(1);
    if (first.isEmpty()) {
      throw new IllegalArgumentException("The DataFrame is empty: there is nothing to train on");
    }
    DataType type = Features.fieldOf(data.schema(), column).dataType();
    return new Scorer(network, column, type, params.getInputShape())
        .countOutputs(first.get(0).get(0));
  }

  private static void refuseRows(Dataset<Row> data, String column, Column isBad, String rule) {
    List<Row> bad = data.where(isBad).select(Schemas.column(column)).takeAsList(1);
    if (!bad.isEmpty()) {
      throw new IllegalArgumentException(
          "Column %s holds %s, but %s".formatted(quote(column), bad.get(0).get(0), rule));
    }
  }

  Dl4jTrainer trainer() {
    Dl4jTrainer trainer =
        new Dl4jTrainer()
            .features(params.getFeaturesCol())
            .label(params.getLabelCol())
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
    if (names(params.weightCol())) {
      trainer.weight(params.getWeightCol());
    }
    if (names(params.checkpointDir())) {
      trainer.checkpoints(params.getCheckpointDir());
    }
    ifSet(params.ranks(), count -> trainer.ranks((int) count));
    ifSet(params.seed(), seed -> trainer.seed((long) seed));
    ifSet(
        params.patience(),
        epochs -> trainer.earlyStopping((int) epochs, params.getMinImprovement()));
    ifSet(params.checkpointInterval(), steps -> trainer.checkpointEvery((int) steps));
    ifSet(params.memoryBudget(), bytes -> trainer.memoryBudget((long) bytes));
    ifSet(params.overlap(), on -> trainer.overlap((boolean) on));
    ifSet(params.shardUpdater(), on -> trainer.shardUpdater((boolean) on));
    ifSet(
        params.progressListeners(),
        all -> trainer.onProgress(progress -> all.forEach(one -> one.accept(progress))));
    for (String option : params.getOptions()) {
      String[] parts = option.split("=", 2);
      if (parts.length != 2) {
        throw new IllegalArgumentException("An option is NAME=VALUE, but one is " + quote(option));
      }
      trainer.option(parts[0], parts[1]);
    }
    return trainer;
  }

  /** In Spark ML an empty name is as none. */
  private boolean names(Param<String> param) {
    return params.isDefined(param) && !params.getOrDefault(param).isEmpty();
  }

  private <T> void ifSet(Param<T> param, Consumer<T> action) {
    if (params.isDefined(param)) {
      action.accept(params.getOrDefault(param));
    }
  }
}
