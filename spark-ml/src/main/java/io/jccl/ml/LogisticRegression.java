package io.jccl.ml;

import io.jccl.ml.internal.blocks.LabelRule;
import io.jccl.ml.internal.linear.CoefficientBounds;
import io.jccl.ml.internal.linear.LinearSettings;
import io.jccl.ml.internal.linear.LogisticFit;
import io.jccl.ml.internal.linear.LogisticFit.Fitted;
import io.jccl.ml.internal.linear.LogisticFit.InitialModel;
import io.jccl.ml.internal.stage.RankSettings;
import java.util.Locale;
import org.apache.spark.ml.classification.BinaryLogisticRegressionTrainingSummaryImpl;
import org.apache.spark.ml.classification.LogisticRegressionModel;
import org.apache.spark.ml.classification.LogisticRegressionTrainingSummary;
import org.apache.spark.ml.classification.LogisticRegressionTrainingSummaryImpl;
import org.apache.spark.ml.linalg.Matrix;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.DefaultParamsReader;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;
import scala.Option;

/**
 * MLlib's logistic regression, with the whole optimization in one stage.
 *
 * <p>It takes the Params of MLlib's estimator, with their meaning, and those of {@link RankParams}.
 * It returns MLlib's own model, which loads where JCCL is absent. A bad row or Param ends a fit
 * with an IllegalArgumentException.
 */
public final class LogisticRegression extends org.apache.spark.ml.classification.LogisticRegression
    implements RankEstimator<LogisticRegression> {
  private static final long serialVersionUID = 1;

  private @Nullable LogisticRegressionModel initialModel;

  /** Makes an estimator with a new uid. */
  public LogisticRegression() {
    this(Identifiable.randomUID("logreg"));
  }

  /** Spark calls this to copy and to load. */
  public LogisticRegression(String uid) {
    super(uid);
    RankSettings.setDefaults(this);
  }

  /**
   * Returns a reader whose estimators are of this class. Java requires the type of the method that
   * this one hides.
   */
  public static MLReader<org.apache.spark.ml.classification.LogisticRegression> read() {
    return new DefaultParamsReader<>();
  }

  /** Reads an estimator of this class from a folder on any Hadoop file system. */
  public static LogisticRegression load(String path) {
    return (LogisticRegression) read().load(path);
  }

  @Override
  public LogisticRegression copy(ParamMap extra) {
    return defaultCopy(extra);
  }

  @Override
  public LogisticRegressionModel train(Dataset<?> data) {
    var fit = new MllibFit<>(this);
    double[] thresholds = fit.valueOf(thresholds());
    var algorithm =
        new LogisticFit(
            new LinearSettings(
                getFitIntercept(),
                getStandardization(),
                getRegParam(),
                getElasticNetParam(),
                getTol()),
            getFamily().toLowerCase(Locale.ROOT),
            MllibFit.declaredClasses(data, getLabelCol()),
            thresholds == null ? null : thresholds.length,
            new CoefficientBounds(
                fit.valueOf(lowerBoundsOnCoefficients()),
                fit.valueOf(upperBoundsOnCoefficients()),
                fit.valueOf(lowerBoundsOnIntercepts()),
                fit.valueOf(upperBoundsOnIntercepts())),
            initialModel == null
                ? null
                : new InitialModel(
                    initialModel.coefficientMatrix(),
                    initialModel.interceptVector(),
                    initialModel.getFitIntercept()));
    Fitted fitted = fit.run(data, LabelRule.CLASS, true, algorithm);
    LogisticRegressionModel model =
        copyValues(
            new LogisticRegressionModel(
                uid(),
                fitted.coefficients(),
                fitted.intercepts(),
                fitted.classes(),
                fitted.isMultinomial()),
            ParamMap.empty());
    model.setSummary(
        Option.apply(summaryOf(model, data, fit.weightColOfSummary(), fitted.history())));
    return model;
  }

  private LogisticRegressionTrainingSummary summaryOf(
      LogisticRegressionModel model, Dataset<?> data, String weights, double[] history) {
    var scoring = model.findSummaryModel();
    Dataset<Row> predictions = scoring._1().transform(data);
    return model.numClasses() <= 2
        ? new BinaryLogisticRegressionTrainingSummaryImpl(
            predictions,
            scoring._2(),
            scoring._3(),
            getLabelCol(),
            getFeaturesCol(),
            weights,
            history)
        : new LogisticRegressionTrainingSummaryImpl(
            predictions,
            scoring._2(),
            scoring._3(),
            getLabelCol(),
            getFeaturesCol(),
            weights,
            history);
  }

  @Override
  public LogisticRegression setInitialModel(LogisticRegressionModel model) {
    initialModel = model;
    return this;
  }

  // MLlib's setters return its own class. These return this one, so that a chain of them needs no
  // cast.

  @Override
  public LogisticRegression setFeaturesCol(String value) {
    super.setFeaturesCol(value);
    return this;
  }

  @Override
  public LogisticRegression setPredictionCol(String value) {
    super.setPredictionCol(value);
    return this;
  }

  @Override
  public LogisticRegression setWeightCol(String value) {
    super.setWeightCol(value);
    return this;
  }

  @Override
  public LogisticRegression setMaxIter(int value) {
    super.setMaxIter(value);
    return this;
  }

  @Override
  public LogisticRegression setTol(double value) {
    super.setTol(value);
    return this;
  }

  @Override
  public LogisticRegression setMaxBlockSizeInMB(double value) {
    super.setMaxBlockSizeInMB(value);
    return this;
  }

  @Override
  public LogisticRegression setLabelCol(String value) {
    super.setLabelCol(value);
    return this;
  }

  @Override
  public LogisticRegression setRegParam(double value) {
    super.setRegParam(value);
    return this;
  }

  @Override
  public LogisticRegression setFitIntercept(boolean value) {
    super.setFitIntercept(value);
    return this;
  }

  @Override
  public LogisticRegression setStandardization(boolean value) {
    super.setStandardization(value);
    return this;
  }

  @Override
  public LogisticRegression setAggregationDepth(int value) {
    super.setAggregationDepth(value);
    return this;
  }

  @Override
  public LogisticRegression setRawPredictionCol(String value) {
    super.setRawPredictionCol(value);
    return this;
  }

  @Override
  public LogisticRegression setProbabilityCol(String value) {
    super.setProbabilityCol(value);
    return this;
  }

  @Override
  public LogisticRegression setElasticNetParam(double value) {
    super.setElasticNetParam(value);
    return this;
  }

  @Override
  public LogisticRegression setFamily(String value) {
    super.setFamily(value);
    return this;
  }

  @Override
  public LogisticRegression setThreshold(double value) {
    super.setThreshold(value);
    return this;
  }

  @Override
  public LogisticRegression setThresholds(double[] value) {
    super.setThresholds(value);
    return this;
  }

  @Override
  public LogisticRegression setLowerBoundsOnCoefficients(Matrix value) {
    super.setLowerBoundsOnCoefficients(value);
    return this;
  }

  @Override
  public LogisticRegression setUpperBoundsOnCoefficients(Matrix value) {
    super.setUpperBoundsOnCoefficients(value);
    return this;
  }

  @Override
  public LogisticRegression setLowerBoundsOnIntercepts(Vector value) {
    super.setLowerBoundsOnIntercepts(value);
    return this;
  }

  @Override
  public LogisticRegression setUpperBoundsOnIntercepts(Vector value) {
    super.setUpperBoundsOnIntercepts(value);
    return this;
  }
}
