package io.jccl.training.internal.step;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.jccl.ElementType;
import io.jccl.ThreadRanks;
import io.jccl.training.internal.checkpoint.CheckpointFormat;
import io.jccl.training.internal.model.CoreCounts;
import io.jccl.training.internal.model.LinearModel;
import io.jccl.training.internal.model.LinearModel.StateCopy;
import io.jccl.training.internal.model.LinearReplica;
import io.jccl.training.internal.rows.Batch;
import io.jccl.training.internal.state.ModelState;
import io.jccl.training.internal.step.TrainingStep.StepResult;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.ObjIntConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Overlap, sharding and compression, on ranks that are threads. Each layer is a bucket. */
class TrainingStepTest {
  private static final int FEATURES = 11;

  private static GradientExchange exchange(boolean overlap, boolean sharded, ElementType type) {
    return new GradientExchange(overlap, sharded, type, true, false, 1, List.of());
  }

  /** Gives the model what the ranks make of it. */
  private static StateCopy run(
      LinearModel model, GradientExchange how, int ranks, ObjIntConsumer<TrainingStep> body)
      throws IOException {
    byte[] start = bytesOf(model.state(true));
    List<byte[]> states =
        ThreadRanks.of(ranks)
            .run(
                communicator -> {
                  try (var step =
                      new TrainingStep(
                          model.replicaFactory(),
                          model.format(false),
                          new CoreCounts(1, 1),
                          how,
                          4,
                          communicator,
                          new Stopwatch())) {
                    CheckpointFormat.readState(
                        new ByteArrayInputStream(start), step.state().model());
                    body.accept(step, communicator.rank());
                    step.verifyReplicas();
                    return bytesOf(step.state().model());
                  }
                });
    CheckpointFormat.readState(new ByteArrayInputStream(states.get(0)), model.state(true));
    return model.copyState();
  }

  private static byte[] bytesOf(ModelState state) throws IOException {
    var bytes = new ByteArrayOutputStream();
    CheckpointFormat.writeState(state, bytes);
    return bytes.toByteArray();
  }

  private static Batch randomBatch(TrainingStep step, int rows, long seed) {
    Batch batch = Batch.zeros(((LinearReplica) step.replica()).format, rows, tensor -> 1);
    var random = new Random(seed);
    for (ByteBuffer bytes : List.of(batch.inputs().get(0).bytes(), batch.labels().get(0).bytes())) {
      while (bytes.hasRemaining()) {
        bytes.putFloat(random.nextFloat(-1, 1));
      }
    }
    return batch;
  }

  /** In each step the rank r of three has r batches, of different sizes. One rank has all three. */
  private static void takeSteps(TrainingStep step, int... batches) {
    for (int count = 0; count < 4; count++) {
      for (int i = 0; i < batches.length; i++) {
        step.add(
            randomBatch(step, 1 + 2 * batches[i], 10L * count + batches[i]),
            1,
            i == batches.length - 1);
      }
      StepResult result = step.exchange(0);
      assertThat(result.rows()).isEqualTo(1 + 3 + 5);
      step.apply(result);
    }
  }

  private static void takeSkewedSteps(TrainingStep step, int rank) {
    takeSteps(step, new int[][] {{}, {0}, {1, 2}}[rank]);
  }

  private static StateCopy trained(LinearModel model, GradientExchange how) throws IOException {
    return run(model, how, 3, TrainingStepTest::takeSkewedSteps);
  }

  private static LinearModel model(float maxNorm) {
    LinearModel model = LinearModel.withMomentum(FEATURES);
    model.maxNorm = maxNorm;
    return model;
  }

  /** The second run starts from a whole state, which the ranks must split as one process has it. */
  @ParameterizedTest
  @CsvSource({"false, Infinity", "true, Infinity", "true, 0.1"})
  void skewedRanksLeaveTheWeightsAndTheStateOfOneRank(boolean sharded, float maxNorm)
      throws IOException {
    LinearModel alone = model(maxNorm);
    LinearModel together = model(maxNorm);
    for (boolean overlap : new boolean[] {false, true}) {
      StateCopy expected =
          run(alone, exchange(false, false, null), 1, (step, rank) -> takeSteps(step, 0, 1, 2));
      assertThat(trained(together, exchange(overlap, sharded, null)).distanceTo(expected))
          .isLessThan(1e-6);
    }
    assertThat(together.copyState().iterations()).isEqualTo(8);
    assertThat(together.copyState().distanceTo(model(maxNorm).copyState())).isGreaterThan(1e-2);
  }

  @ParameterizedTest
  @CsvSource({"false,", "true,", "false, FLOAT16", "true, BFLOAT16"})
  void overlapChangesNoBitAndCompressionStaysNear(boolean sharded, ElementType type)
      throws IOException {
    StateCopy plain = trained(model(1), exchange(false, sharded, type));
    assertThat(trained(model(1), exchange(true, sharded, type))).isEqualTo(plain);
    if (type != null) {
      assertThat(plain.distanceTo(trained(model(1), exchange(false, sharded, null))))
          .isStrictlyBetween(0.0, 0.02);
    }
  }

  @Test
  void theLastLayersAreSummedWhileTheFirstIsStillBackpropagating() throws IOException {
    var idleRanksGradient = new CompletableFuture<FloatBuffer>();
    LinearModel model = model(1);
    model.beforeFirstLayer =
        () -> {
          long deadline = System.nanoTime() + TimeUnit.MINUTES.toNanos(1);
          while (idleRanksGradient.join().get(FEATURES - 1) == 0) {
            assertThat(deadline - System.nanoTime()).as("nothing was sent").isPositive();
            LockSupport.parkNanos(1_000_000);
          }
        };
    StateCopy trained =
        run(
            model,
            exchange(true, false, null),
            2,
            (step, rank) -> {
              if (rank == 0) {
                step.add(randomBatch(step, 2, 1), 1, true);
              } else {
                idleRanksGradient.complete(((LinearReplica) step.replica()).gradientValues);
              }
              step.apply(step.exchange(0));
            });
    assertThat(trained.iterations()).isOne();
  }

  /** Returns the first weight after steps in each of which its gradient is -x. */
  private static double weightAfter(int steps, ElementType type, float x) throws IOException {
    ObjIntConsumer<TrainingStep> body =
        (step, rank) -> {
          var replica = (LinearReplica) step.replica();
          Batch row = Batch.zeros(replica.format, 1, tensor -> 1);
          row.inputs().get(0).bytes().putFloat(0, 1);
          for (int count = 0; count < steps; count++) {
            row.labels().get(0).bytes().putFloat(0, replica.weightValues.get(0) + x);
            step.add(row, 1, true);
            step.apply(step.exchange(0));
          }
        };
    return run(LinearModel.withSgd(FEATURES, 1), exchange(false, false, type), 2, body)
        .weights()
        .get(0);
  }

  /** Rounding alone would stay 0.3% off in bfloat16, and at zero in float16. */
  @ParameterizedTest
  @CsvSource({"BFLOAT16, 1.003, 0.01", "FLOAT16, 1e-7, 2"})
  void errorFeedbackMakesUpForRounding(ElementType type, float x, double percent)
      throws IOException {
    assertThat(weightAfter(100, type, x)).isCloseTo(100.0 * x, withinPercentage(percent));
  }

  @Test
  void aGradientPastTheRangeOfFloat16IsSentInParts() throws IOException {
    assertThat(weightAfter(2, ElementType.FLOAT16, 1e6f)).isEqualTo(2 * 65536);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aStepThatIsNotFiniteLeavesNoTraceThoughItsBucketsHadLeft(boolean sharded)
      throws IOException {
    GradientExchange how = exchange(true, sharded, ElementType.BFLOAT16);
    ObjIntConsumer<TrainingStep> disturbed =
        (step, rank) -> {
          takeSkewedSteps(step, rank);
          Batch batch = randomBatch(step, 2, rank);
          batch.labels().get(0).bytes().putFloat(0, rank == 1 ? Float.NaN : 0);
          step.add(batch, 1, true);
          assertThat(step.exchange(0).nonFinite()).containsExactly(1);
          takeSkewedSteps(step, rank);
        };
    ObjIntConsumer<TrainingStep> undisturbed =
        (step, rank) -> {
          takeSkewedSteps(step, rank);
          takeSkewedSteps(step, rank);
        };
    assertThat(run(model(1), how, 3, disturbed)).isEqualTo(run(model(1), how, 3, undisturbed));
  }

  @Test
  void byDefaultShardsLargeModelsAndOverlapsBetweenHostsUnlessThereAreListeners() {
    LinearModel large = LinearModel.withMomentum(50_000);
    GradientExchange usual = GradientExchange.choose(large, null, null, null, null);
    assertThat(List.of(usual.sharded(), usual.sharedMemory(), usual.onHosts(2, true).overlap()))
        .containsOnly(true);
    assertThat(usual.onHosts(1, true).overlap()).isFalse();
    assertThat(GradientExchange.choose(large, null, null, ElementType.FLOAT16, null).sharded())
        .isFalse();
    assertThat(GradientExchange.choose(model(1), null, null, null, null).sharded()).isFalse();

    large.listener = replica -> {};
    GradientExchange plain =
        GradientExchange.choose(large, null, null, null, null).onHosts(2, true);
    assertThat(List.of(plain.sharded(), plain.overlap(), plain.sharedMemory())).containsOnly(false);
  }
}
