package io.jccl.dl4j;

import static io.jccl.dl4j.Fits.afterEachStep;
import static io.jccl.dl4j.Fits.fit;
import static io.jccl.dl4j.Fits.frameOf;
import static io.jccl.dl4j.Fits.inThisProcess;
import static io.jccl.dl4j.Fits.withDropout;
import static io.jccl.dl4j.Samples.adam;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.jccl.JcclException;
import io.jccl.dl4j.Samples.State;
import io.jccl.dl4j.internal.network.LayerStack;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.Network.Kind;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.apache.commons.io.FileUtils;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** A fit loses no work, and never passes off an old model as a new one. */
class RecoveryIT {
  private static SparkSession spark;

  @TempDir Path folder;

  @BeforeAll
  static void startSpark() throws IOException {
    spark = inThisProcess().config("spark.driver.maxResultSize", "1m").getOrCreate();
  }

  @AfterAll
  static void stopSpark() {
    spark.stop();
  }

  private static Dataset<Row> data() {
    return frameOf(20, 20);
  }

  /** The fit has two epochs of five steps. */
  private static Dl4jTrainer plain() {
    return new Dl4jTrainer().ranks(2).batchSize(4).epochs(2).seed(7).showProgress(false);
  }

  private Dl4jTrainer saving() {
    return plain().checkpoints(folder.toString());
  }

  private static Throwable failInStepEight(Dl4jTrainer trainer, Network network) {
    afterEachStep(network, (model, step) -> assertThat(step).isLessThan(7));
    return catchThrowable(() -> fit(trainer, network, data()));
  }

  @Test
  void refusesAFinishedFitsCheckpointUnderOtherSettingsAndNamesThem() {
    fit(saving(), withDropout(), data());
    Dl4jTrainer changed = saving().batchSize(2).accumulate(2).seed(8).shuffle(false).ranks(1);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> fit(changed, withDropout(), data()))
        .withMessageContainingAll(
            folder.toString(),
            "batchSize is 4 there and 2 here",
            "accumulate is 1 there and 2 here",
            "seed is 7 there and 8 here",
            "shuffle is true there and false here",
            "ranks is 2 there and 1 here");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> fit(saving().inputShape(6), withDropout(), data()))
        .withMessageContaining("inputShape is [] there and [6] here");
  }

  @Test
  void resumesOnEqualWeightsWhateverSeedTheClockGaveTheConfiguration() {
    Network first = Samples.network(Kind.GRAPH, adam(1));
    Network rebuilt = Samples.network(Kind.GRAPH, adam(2));
    rebuilt.model().setParams(first.model().params());
    State trained = fit(saving(), first, data());
    assertThat(saving().fit(rebuilt, data()).resumedFromStep()).isEqualTo(10);
    assertThat(State.of(rebuilt)).isEqualTo(trained);
  }

  private static void assertResumesFromTheFolderNamedIn(Throwable failure, Dl4jTrainer trainer)
      throws IOException {
    assertThat(failure)
        .isInstanceOf(JcclException.class)
        .hasCauseInstanceOf(AssertionError.class)
        .hasMessageContaining("The last checkpoint is in ");
    String kept = StringUtils.substringBetween(failure.getMessage(), "checkpoint is in ", ". To");
    try {
      Network network = withDropout();
      assertThat(trainer.checkpoints(kept).fit(network, data()).resumedFromStep()).isEqualTo(6);
      assertThat(State.of(network)).isEqualTo(fit(plain(), withDropout(), data()));
    } finally {
      FileUtils.deleteDirectory(Path.of(URI.create(kept)).toFile());
    }
  }

  @Test
  void withNoFolderAFailedFitLeavesItsLastCheckpointAndSaysWhere() throws IOException {
    Dl4jTrainer trainer = plain().checkpointEvery(3);
    assertResumesFromTheFolderNamedIn(failInStepEight(trainer, withDropout()), trainer);
  }

  @Test
  void checkpointsInSparksFolderOutliveAFailedFitButNotAFinishedOne() throws IOException {
    spark.sparkContext().setCheckpointDir(folder.toString());
    try {
      Dl4jTrainer trainer = plain().checkpointEvery(3);
      fit(trainer, withDropout(), data());
      assertThat(folder.toFile().listFiles()[0]).isEmptyDirectory();
      Throwable failure = failInStepEight(trainer, withDropout());
      assertThat(failure).hasMessageContaining(folder.toString());
      assertResumesFromTheFolderNamedIn(failure, trainer);
    } finally {
      spark.sparkContext().setCheckpointDir(null);
    }
  }

  @Test
  void reachesAFileSystemThatOnlyTheSessionKnows() {
    spark.conf().set("fs.cluster.impl", ClusterFileSystem.class.getName());
    spark.conf().set("fs.cluster.impl.disable.cache", true);
    Dl4jTrainer trainer = plain().checkpoints("cluster://" + folder);
    assertThat(failInStepEight(trainer, withDropout())).hasMessageContaining("cluster:" + folder);
    assertThat(trainer.fit(withDropout(), data()).resumedFromStep()).isEqualTo(5);
  }

  @Test
  void refusesAFolderThatAnotherFitIsUsing() {
    Dl4jTrainer nested = saving().onProgress(progress -> fit(saving(), withDropout(), data()));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> fit(nested, withDropout(), data()))
        .withMessageContaining("Another fit is using");
  }

  /** Weights, updater state, residuals and the best epoch each take several pieces. */
  @Test
  void aStateLargerThanATaskResultTrainsAndResumesToTheSameBits() throws IOException {
    Supplier<Network> large =
        () -> Samples.network(Kind.GRAPH, adam(0), new DenseLayer.Builder().nOut(60_001).build());
    UnaryOperator<Dl4jTrainer> withAllParts =
        trainer ->
            Fits.overlappedShardedAndCompressed(trainer)
                .validation(frameOf(4))
                .earlyStopping(3, 100);
    State undisturbed = fit(withAllParts.apply(plain()), large.get(), data());
    failInStepEight(withAllParts.apply(saving()), large.get());
    assertThat(Files.size(folder.resolve("checkpoint-00000001.jccl"))).isGreaterThan(16 << 20);

    Network network = large.get();
    assertThat(withAllParts.apply(saving()).fit(network, data()).resumedFromStep()).isEqualTo(5);
    assertThat(State.of(network).equals(undisturbed)).isTrue();
    assertThat(undisturbed.iterations()).isEqualTo(5);
  }

  @Test
  void trainsANetworkWhoseWeightsAreAViewWithGaps() {
    MultiLayerNetwork dense = ((LayerStack) withDropout()).model();
    INDArray column = Nd4j.zeros(dense.numParams(), 2).getColumn(0).assign(dense.params());
    var gapped = new MultiLayerNetwork(dense.getLayerWiseConfigurations().clone());
    gapped.init(column.reshape(1, column.length()), false);
    assertThat(fit(plain(), new LayerStack(gapped), data()))
        .isEqualTo(fit(plain(), withDropout(), data()));
  }
}
