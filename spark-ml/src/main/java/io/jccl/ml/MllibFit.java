package io.jccl.ml;

import io.jccl.ml.internal.blocks.BlockAlgorithm;
import io.jccl.ml.internal.blocks.BlockDistribution;
import io.jccl.ml.internal.blocks.BlockSpec;
import io.jccl.ml.internal.blocks.LabelRule;
import io.jccl.ml.internal.blocks.LocalBlocks;
import io.jccl.ml.internal.cluster.HadoopCheckpoints;
import io.jccl.ml.internal.cluster.ProgressOutput;
import io.jccl.ml.internal.cluster.SparkFitEnvironment;
import io.jccl.ml.internal.stage.RankSettings;
import io.jccl.spark.internal.job.JobKind;
import io.jccl.spark.internal.job.RankBounds;
import io.jccl.spark.internal.job.SparkCluster;
import io.jccl.spark.internal.job.SparkJob;
import io.jccl.training.internal.iterative.IterationProgress;
import io.jccl.training.internal.iterative.IterativeJob;
import io.jccl.training.internal.rows.PageStore;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.ml.param.IntParam;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.shared.HasFeaturesCol;
import org.apache.spark.ml.param.shared.HasLabelCol;
import org.apache.spark.ml.param.shared.HasMaxBlockSizeInMB;
import org.apache.spark.ml.param.shared.HasMaxIter;
import org.apache.spark.ml.param.shared.HasWeightCol;
import org.apache.spark.ml.util.MetadataUtils;
import org.apache.spark.sql.Dataset;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import scala.Option;

/** The driver's part of a fit that all subclasses of MLlib's estimators share. */
record MllibFit<
    E extends RankParams & HasFeaturesCol & HasWeightCol & HasMaxIter & HasMaxBlockSizeInMB>(
    E params) {
  /**
   * These are the Params that JCCL knows. Any other is refused unless it has its default, since a
   * later Spark may add one, and a fit that ignored it would not be the fit that the user asked
   * for.
   */
  private static final Set<String> HONOURED =
      Set.of(
          """
          aggregationDepth checkpointDir checkpointInterval distanceMeasure elasticNetParam epsilon
          family featuresCol fitIntercept initMode initSteps k labelCol loss
          lowerBoundsOnCoefficients lowerBoundsOnIntercepts maxBlockSizeInMB maxIter maxRanks
          maxRestarts memoryBudget minRanks options predictionCol probabilityCol ranks
          rawPredictionCol regParam seed showProgress solver standardization threshold thresholds
          tol upperBoundsOnCoefficients upperBoundsOnIntercepts weightCol"""
              .split("\\s"));

  /** Returns the Param's value or its default, or null if it has neither. */
  <T> @Nullable T valueOf(Param<T> param) {
    return params.isDefined(param) ? params.getOrDefault(param) : null;
  }

  private OptionalInt ifSet(IntParam param) {
    return params.isDefined(param)
        ? OptionalInt.of((int) params.getOrDefault(param))
        : OptionalInt.empty();
  }

  /** Returns the classes of the label's ML attribute, or null if it declares none. */
  static @Nullable Integer declaredClasses(Dataset<?> data, String label) {
    Option<Object> classes = MetadataUtils.getNumClasses(data.schema().apply(label));
    return classes.isDefined() ? (Integer) classes.get() : null;
  }

  /** Returns the column of weights, or an empty name if there is none. */
  String weightCol() {
    return Objects.requireNonNullElse(valueOf(params.weightCol()), "");
  }

  /** MLlib's summaries take a column named weightCol if the Param is unset and the data has one. */
  String weightColOfSummary() {
    return Objects.requireNonNullElse(valueOf(params.weightCol()), "weightCol");
  }

  /**
   * Runs the algorithm on the ranks, and returns its result.
   *
   * @param stacksDenseRows as in {@link BlockSpec}
   */
  <R> R run(
      Dataset<?> data, LabelRule labelRule, boolean stacksDenseRows, BlockAlgorithm<R> algorithm) {
    refuseUnknownParams();
    var spec =
        new BlockSpec(
            params.getFeaturesCol(),
            params instanceof HasLabelCol labelled ? labelled.getLabelCol() : "",
            labelRule,
            weightCol(),
            params.getMaxBlockSizeInMB(),
            stacksDenseRows);
    SparkCluster<byte[]> cluster =
        BlockDistribution.cluster(data, spec)
            .withOptions(RankSettings.parse(params.getOptions()))
            .withRanks(
                new RankBounds(
                    ifSet(params.ranks()), ifSet(params.minRanks()), ifSet(params.maxRanks())))
            .withReproducibleReductions();
    int maxIter = params.getMaxIter();
    var kind =
        new JobKind(
            "JCCL " + params.getClass().getSimpleName(),
            "at most %d iterations".formatted(maxIter),
            "setRanks",
            JobKind.ALL_ROWS);
    var body = onEachRank(algorithm, spec, (Long) valueOf(params.memoryBudget()));
    String folder = StringUtils.defaultIfEmpty(valueOf(params.checkpointDir()), null);
    try (var output = new ProgressOutput(params.getShowProgress())) {
      return cluster.asOneJob(
          kind,
          job ->
              new IterativeJob(
                      new SparkFitEnvironment(),
                      maxIter,
                      ifSet(params.checkpointInterval()).orElse(0),
                      params.getMaxRestarts(),
                      inSparksUi(job).andThen(output),
                      LoggerFactory.getLogger(params.getClass()))
                  .run(
                      job,
                      body,
                      (fit, warnings) ->
                          new HadoopCheckpoints(folder, data.sparkSession(), fit, warnings)));
    }
  }

  void refuseUnknownParams() {
    for (Param<?> param : params.params()) {
      if (!HONOURED.contains(param.name())
          && !params.get(param).isEmpty()
          && !params.get(param).equals(params.getDefault(param))) {
        throw new IllegalArgumentException(
            "JCCL's %s cannot honour the Param %s. Leave it unset, or use MLlib's own estimator."
                .formatted(params.getClass().getSimpleName(), param.name()));
      }
    }
  }

  private static <R> IterativeJob.IterativeBody<byte[], R> onEachRank(
      BlockAlgorithm<R> algorithm, BlockSpec spec, @Nullable Long memoryBudget) {
    return (context, blocks, iterations) -> {
      var environment = new SparkFitEnvironment();
      try (var pages = new PageStore(PageStore.budget(memoryBudget), environment)) {
        return algorithm.fit(
            new LocalBlocks(blocks, spec, pages, environment, context), spec, iterations);
      }
    };
  }

  private static Consumer<IterationProgress> inSparksUi(SparkJob<?> job) {
    return progress ->
        job.showProgress(
            "iteration %d of at most %d".formatted(progress.iteration(), progress.maxIterations()),
            progress.iteration(),
            progress.loss());
  }
}
