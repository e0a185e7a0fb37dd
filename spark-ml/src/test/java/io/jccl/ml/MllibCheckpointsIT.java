package io.jccl.ml;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.within;

import io.jccl.ml.internal.blocks.BlockAlgorithm;
import io.jccl.ml.internal.blocks.LabelRule;
import io.jccl.ml.internal.kmeans.KMeansFit;
import io.jccl.ml.internal.kmeans.KMeansFit.Clustering;
import io.jccl.training.internal.checkpoint.CheckpointFormat;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.commons.io.FileUtils;
import org.apache.spark.ml.clustering.KMeansModel;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A fit goes on from the checkpoint that an earlier one has left in a named folder. */
class MllibCheckpointsIT extends SharedSession {
  /** This file stands for a user's, and is never written again. */
  private static final URL SAMPLE = MllibCheckpointsIT.class.getResource("/iterate-format-1.jccl");

  @TempDir private Path folder;

  private static Dataset<Row> rows(int count) {
    List<Row> rows =
        IntStream.range(0, count)
            .mapToObj(
                i ->
                    RowFactory.create(
                        i % 7 < 3 ? 1.0 : 0.0, Vectors.dense(i % 7 + i % 5, i * i % 31, i % 2)))
            .toList();
    var schema = new StructType().add("label", "double").add("features", SQLDataTypes.VectorType());
    return spark.createDataFrame(rows, schema);
  }

  private static KMeans means() {
    return new KMeans().setK(9).setSeed(3).setTol(0).setInitMode("random").setRanks(2);
  }

  @Test
  void kMeansEndsAsAnUndisturbedFitDoesAndRefusesOtherRows() {
    KMeansModel undisturbed = means().fit(rows(300));
    assertThat(undisturbed.summary().numIter()).isGreaterThan(3);
    KMeans keeping = means().setCheckpointDir(folder.toString()).setCheckpointInterval(1);
    keeping.setMaxIter(3).fit(rows(300));
    // A fit that started anew from this seed would end elsewhere.
    keeping.setMaxIter(20).setSeed(4).setRanks(1);

    assertThatIllegalArgumentException()
        .isThrownBy(() -> keeping.fit(rows(301)))
        .withMessageContainingAll(folder.toString(), "other rows or Params");
    KMeansModel resumed = keeping.fit(rows(300));

    assertThat(resumed.summary().numIter()).isEqualTo(undisturbed.summary().numIter());
    for (int center = 0; center < 9; center++) {
      assertThat(resumed.clusterCenters()[center].toArray())
          .containsExactly(undisturbed.clusterCenters()[center].toArray(), within(1e-9));
    }
    assertThatIllegalArgumentException().isThrownBy(() -> keeping.setK(8).fit(rows(300)));
    assertThatIllegalArgumentException().isThrownBy(() -> keeping.setK(20).fit(rows(300)));
  }

  @Test
  void kMeansResumesWithFewerCentersThanK() {
    // Nine draws from twelve distinct rows repeat some.
    Dataset<Row> repeated =
        spark.range(0, 300, 1, 2).selectExpr("array(coalesce(pow(id % 12, 2), 0D)) AS features");
    KMeans keeping = means().setCheckpointDir(folder.toString()).setCheckpointInterval(1);
    KMeansModel first = keeping.fit(repeated);
    assertThat(first.clusterCenters()).hasSizeLessThan(9);
    assertThat(folder).isDirectoryContaining("glob:**.jccl");

    assertThat(keeping.fit(repeated).clusterCenters()).containsExactly(first.clusterCenters());
  }

  /** A second run within one fit reads that fit's own state, as the ranks do after a restart. */
  @Test
  void kMeansGoesOnFromItsOwnStateWithTheSameSteps() {
    BlockAlgorithm<Clustering[]> twice =
        (rows, spec, iterations) ->
            new Clustering[] {
              new KMeansFit(9, 0, /* seed= */ 3, 0, false).fit(rows, spec, iterations),
              new KMeansFit(9, 0, /* seed= */ 4, 0, false).fit(rows, spec, iterations)
            };
    KMeans params =
        means().setMaxIter(3).setCheckpointDir(folder.toString()).setCheckpointInterval(1);

    Clustering[] runs = new MllibFit<>(params).run(rows(300), LabelRule.SQUARED_NORM, true, twice);

    assertThat(runs[1]).usingRecursiveComparison().isEqualTo(runs[0]);
  }

  @Test
  void aStoredCheckpointResumesItsOwnFitAndNoOther() throws IOException {
    LogisticRegression fit = new LogisticRegression().setRegParam(0.01).setTol(1e-10).setRanks(2);
    double[] undisturbed = fit.fit(rows(300)).coefficients().toArray();
    FileUtils.copyURLToFile(SAMPLE, folder.resolve("checkpoint-00000001.jccl").toFile());
    fit.setCheckpointDir(folder.toString());

    assertThatIllegalArgumentException().isThrownBy(() -> fit.setMaxIter(1).fit(rows(300)));
    assertThat(fit.setMaxIter(2).fit(rows(300)).summary().totalIterations()).isEqualTo(2);
    assertThat(fit.setMaxIter(100).fit(rows(300)).coefficients().toArray())
        .containsExactly(undisturbed, within(1e-5));
    assertThatIllegalArgumentException().isThrownBy(() -> fit.setRegParam(0.02).fit(rows(300)));
    try (InputStream asNetworks = SAMPLE.openStream()) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> CheckpointFormat.open(asNetworks, "there"))
          .withMessageContaining("another kind of fit");
    }
  }
}
