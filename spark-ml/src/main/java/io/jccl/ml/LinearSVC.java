package io.jccl.ml;

import io.jccl.ml.internal.blocks.LabelRule;
import io.jccl.ml.internal.linear.FittedLine;
import io.jccl.ml.internal.linear.LinearSettings;
import io.jccl.ml.internal.linear.SvcFit;
import io.jccl.ml.internal.stage.RankSettings;
import org.apache.spark.ml.classification.LinearSVCModel;
import org.apache.spark.ml.classification.LinearSVCTrainingSummaryImpl;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.DefaultParamsReader;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.sql.Dataset;
import scala.Option;

/**
 * MLlib's linear support vector classifier, with the whole optimization in one stage.
 *
 * <p>It takes the Params of MLlib's estimator, with their meaning, and those of {@link RankParams}.
 * It returns MLlib's own model, which loads where JCCL is absent. A bad row or Param ends a fit
 * with an IllegalArgumentException.
 */
public final class LinearSVC extends org.apache.spark.ml.classification.LinearSVC
    implements RankEstimator<LinearSVC> {
  private static final long serialVersionUID = 1;

  /** Makes an estimator with a new uid. */
  public LinearSVC() {
    this(Identifiable.randomUID("linearsvc"));
  }

  /** Spark calls this to copy and to load. */
  public LinearSVC(String uid) {
    super(uid);
    RankSettings.setDefaults(this);
  }

  /**
   * Returns a reader whose estimators are of this class. Java requires the type of the method that
   * this one hides.
   */
  public static MLReader<org.apache.spark.ml.classification.LinearSVC> read() {
    return new DefaultParamsReader<>();
  }

  /** Reads an estimator of this class from a folder on any Hadoop file system. */
  public static LinearSVC load(String path) {
    return (LinearSVC) read().load(path);
  }

  @Override
  public LinearSVC copy(ParamMap extra) {
    return defaultCopy(extra);
  }

  @Override
  public LinearSVCModel train(Dataset<?> data) {
    var fit = new MllibFit<>(this);
    var algorithm =
        new SvcFit(
            new LinearSettings(getFitIntercept(), getStandardization(), getRegParam(), 0, getTol()),
            MllibFit.declaredClasses(data, getLabelCol()));
    FittedLine line = fit.run(data, LabelRule.TWO_CLASSES, true, algorithm);
    LinearSVCModel model =
        copyValues(
            new LinearSVCModel(uid(), line.coefficients(), line.intercept()), ParamMap.empty());
    var scoring = model.findSummaryModel();
    model.setSummary(
        Option.apply(
            new LinearSVCTrainingSummaryImpl(
                scoring._1().transform(data),
                scoring._2(),
                scoring._3(),
                getLabelCol(),
                fit.weightColOfSummary(),
                line.history())));
    return model;
  }

  // MLlib's setters return its own class. These return this one, so that a chain of them needs no
  // cast.

  @Override
  public LinearSVC setFeaturesCol(String value) {
    super.setFeaturesCol(value);
    return this;
  }

  @Override
  public LinearSVC setPredictionCol(String value) {
    super.setPredictionCol(value);
    return this;
  }

  @Override
  public LinearSVC setWeightCol(String value) {
    super.setWeightCol(value);
    return this;
  }

  @Override
  public LinearSVC setMaxIter(int value) {
    super.setMaxIter(value);
    return this;
  }

  @Override
  public LinearSVC setTol(double value) {
    super.setTol(value);
    return this;
  }

  @Override
  public LinearSVC setMaxBlockSizeInMB(double value) {
    super.setMaxBlockSizeInMB(value);
    return this;
  }

  @Override
  public LinearSVC setLabelCol(String value) {
    super.setLabelCol(value);
    return this;
  }

  @Override
  public LinearSVC setRegParam(double value) {
    super.setRegParam(value);
    return this;
  }

  @Override
  public LinearSVC setFitIntercept(boolean value) {
    super.setFitIntercept(value);
    return this;
  }

  @Override
  public LinearSVC setStandardization(boolean value) {
    super.setStandardization(value);
    return this;
  }

  @Override
  public LinearSVC setAggregationDepth(int value) {
    super.setAggregationDepth(value);
    return this;
  }

  @Override
  public LinearSVC setRawPredictionCol(String value) {
    super.setRawPredictionCol(value);
    return this;
  }

  @Override
  public LinearSVC setThreshold(double value) {
    super.setThreshold(value);
    return this;
  }
}
