package io.jccl.djl;

import static io.jccl.djl.Fixtures.FEATURES;
import static io.jccl.djl.Fixtures.script;
import static io.jccl.djl.Fixtures.state;
import static io.jccl.djl.Fixtures.tensors;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import ai.djl.Model;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.Trainer;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import io.jccl.Communicator;
import io.jccl.ThreadRanks;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TorchGradientSyncIT {
  private static final double[][] TABLE = Fixtures.table("labels-and-rows");

  private static <R> List<R> onRanks(int count, ThreadRanks.RankFunction<R> body) {
    return ThreadRanks.of(count).run(body);
  }

  /**
   * Runs the loop of the class's Javadoc on batches that are given by the numbers of their rows.
   */
  private static TorchNetwork train(
      TorchNetwork network, Communicator communicator, float rate, int[]... batches) {
    Loss loss = Loss.softmaxCrossEntropyLoss();
    Optimizer sgd =
        Optimizer.sgd().setLearningRateTracker(Tracker.fixed(rate)).optMomentum(0.5f).build();
    try (Model model = TorchEngine.load().newModel("test", null)) {
      model.setBlock(network.newBlock(model.getNDManager()));
      try (Trainer trainer = model.newTrainer(new DefaultTrainingConfig(loss).optOptimizer(sgd))) {
        trainer.initialize(new Shape(1, FEATURES));
        try (TorchGradientSync sync = TorchGradientSync.attach(model.getBlock(), communicator)) {
          for (int[] batch : batches) {
            NDArray rows = rowsOf(batch, trainer.getManager());
            var labels = new NDList(rows.get(":, 0"));
            sync.backward(
                () -> loss.evaluate(labels, trainer.forward(new NDList(rows.get(":, 1:")))));
            sync.average(batch.length);
            trainer.step();
          }
          while (sync.average(0) > 0) {
            trainer.step();
          }
        }
      }
      return network.withWeightsOf(model.getBlock());
    }
  }

  private static NDArray rowsOf(int[] numbers, NDManager manager) {
    double[][] rows = IntStream.of(numbers).mapToObj(i -> TABLE[i]).toArray(double[][]::new);
    return manager.create(rows).toType(DataType.FLOAT32, false);
  }

  private static int[] range(int from, int to) {
    return IntStream.range(from, to).toArray();
  }

  /** Rank 0 has two batches, rank 1 has one of another size, and rank 2 has none. */
  private static List<TorchNetwork> trainUnevenly(Function<Integer, TorchNetwork> networkOfRank) {
    int[][][] batches = {{range(0, 3), range(8, 12)}, {range(3, 8)}, {}};
    return onRanks(
        3, comm -> train(networkOfRank.apply(comm.rank()), comm, 0.1f, batches[comm.rank()]));
  }

  @Test
  void unevenBatchesGiveTheStepsOfOneProcessOnTheJoinedOnes() {
    TorchNetwork start = script("recurrent");
    List<TorchNetwork> replicas = trainUnevenly(rank -> start);
    TorchNetwork alone =
        onRanks(1, comm -> train(start, comm, 0.1f, range(0, 8), range(8, 12))).get(0);

    assertThat(state(replicas.get(2)))
        .isEqualTo(state(replicas.get(0)))
        .containsExactly(state(alone), within(1e-6))
        .isNotEqualTo(state(start));
    assertThat(tensors(alone).get("frozen.weight")).isEqualTo(tensors(start).get("frozen.weight"));
  }

  @Test
  void aScriptsBuffersEndEqualOnAllRanks() {
    TorchNetwork start = script("normalized");
    List<TorchNetwork> replicas = trainUnevenly(rank -> start);

    assertThat(state(replicas.get(2))).isEqualTo(state(replicas.get(0)));
    double first = IntStream.range(0, 8).mapToDouble(i -> TABLE[i][1]).average().orElseThrow();
    double second = IntStream.range(8, 12).mapToDouble(i -> TABLE[i][1]).average().orElseThrow();
    assertThat(tensors(replicas.get(2)).get("norm.running_mean")[0])
        .isCloseTo(0.9 * 0.1 * first + 0.1 * second, within(1e-6));
    assertThat(tensors(replicas.get(2)).get("scale")).isEqualTo(tensors(start).get("scale"));
  }

  @Test
  void blocksOfDifferentSeedsStartFromRankZerosWeightsFrozenOnesIncluded() {
    List<TorchNetwork> replicas =
        trainUnevenly(rank -> TorchNetwork.of(Fixtures::block, new Shape(FEATURES), rank));

    assertThat(state(replicas.get(2))).isEqualTo(state(replicas.get(0)));
  }

  @Test
  void ranksWithDifferentOptimizersOrNetworksAreNamed() {
    TorchNetwork start = script("recurrent");
    assertThatThrownBy(() -> onRanks(2, comm -> train(start, comm, 1 + comm.rank(), range(0, 4))))
        .hasMessageContaining("The replicas on ranks [1] differ");
    List<TorchNetwork> both = List.of(start, script("normalized"));
    assertThatThrownBy(() -> onRanks(2, comm -> train(both.get(comm.rank()), comm, 1)))
        .hasMessageContaining("The Blocks on ranks [1] differ");
  }

  @Test
  void aBufferThatTheCodeReplacesIsNamed() {
    TorchNetwork start = script("replaces-its-buffer");
    assertThatThrownBy(() -> onRanks(2, comm -> train(start, comm, 0.1f, range(0, 4))))
        .hasMessageContaining("assigns a new tensor to its buffer mean");
  }

  @Test
  void aModuleThatDjlHasLoadedIsRefusedAsItHidesItsBuffers() throws Exception {
    try (Model model = TorchEngine.load().newModel("test", null)) {
      model.load(Fixtures.file("normalized.pt"));
      assertThatThrownBy(() -> onRanks(1, comm -> TorchGradientSync.attach(model.getBlock(), comm)))
          .hasMessageContaining("Load the file with TorchNetwork.load");
    }
  }
}
