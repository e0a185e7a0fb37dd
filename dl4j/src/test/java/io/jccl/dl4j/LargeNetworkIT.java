package io.jccl.dl4j;

import static io.jccl.dl4j.Fits.afterEachStep;
import static io.jccl.dl4j.Fits.frameOf;
import static io.jccl.dl4j.Samples.adam;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.dl4j.internal.network.LayerStack;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.spark.LocalCluster;
import java.io.IOException;
import java.nio.file.Path;
import org.apache.spark.sql.SparkSession;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.linalg.learning.config.Adam;

/** A network of 34M weights with Adam, whose state of 410 MB is six times a task result's limit. */
@EnabledIfSystemProperty(named = "jccl.test.long", matches = "true")
class LargeNetworkIT {
  private static Network large() {
    var layers =
        adam(0)
            .updater(new Adam(1e-4))
            .l2(0)
            .list(
                new DenseLayer.Builder().nOut(5830).build(),
                new DenseLayer.Builder().nOut(5830).build(),
                new OutputLayer.Builder().nOut(Samples.CLASSES).build())
            .setInputType(InputType.feedForward(Samples.FEATURES));
    return new LayerStack(new MultiLayerNetwork(layers.build()));
  }

  /** The fit has two epochs of two steps. */
  private static Dl4jTrainer trainer() {
    return new Dl4jTrainer()
        .ranks(2)
        .batchSize(4)
        .epochs(2)
        .shardUpdater(true)
        .option("JCCL_SLOT_TIMEOUT", "120");
  }

  @Test
  void trainsCheckpointsAndResumesWithSmallHeapsAndSmallTaskResults(@TempDir Path folder)
      throws IOException {
    try (SparkSession spark =
        LocalCluster.builder("local-cluster[2,1,2048]")
            .config("spark.executor.memory", "2g")
            .config("spark.driver.maxResultSize", "64m")
            .getOrCreate()) {
      Network undisturbed = large();
      assertThat(undisturbed.model().numParams()).isGreaterThan(34_000_000);
      trainer().fit(undisturbed, frameOf(8, 8));

      Dl4jTrainer saving = trainer().checkpoints(folder.toString());
      Network failing = afterEachStep(large(), (model, step) -> assertThat(step).isLessThan(2));
      assertThatThrownBy(() -> saving.fit(failing, frameOf(8, 8)))
          .hasMessageContaining("The last checkpoint is in");
      Network resumed = large();
      TrainingSummary summary = saving.fit(resumed, frameOf(8, 8));

      System.out.printf("%s on Spark %s%n", summary.ranks(), spark.version());
      assertThat(summary.resumedFromStep()).isEqualTo(2);
      assertThat(resumed.model().params().equalsWithEps(undisturbed.model().params(), 0)).isTrue();
      assertThat(resumed.updaterState().equalsWithEps(undisturbed.updaterState(), 0)).isTrue();
      assertThat(resumed.model().params().equalsWithEps(failing.model().params(), 0)).isFalse();
    }
  }
}
