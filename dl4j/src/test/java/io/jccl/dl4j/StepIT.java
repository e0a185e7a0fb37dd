package io.jccl.dl4j;

import static io.jccl.ElementType.BFLOAT16;
import static io.jccl.ElementType.FLOAT16;
import static io.jccl.dl4j.Samples.adam;
import static io.jccl.dl4j.Samples.onRanks;
import static io.jccl.dl4j.Samples.trainedAlone;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.jccl.ElementType;
import io.jccl.dl4j.Samples.Spread;
import io.jccl.dl4j.Samples.State;
import io.jccl.dl4j.internal.checkpoint.CheckpointFormat;
import io.jccl.dl4j.internal.network.Examples;
import io.jccl.dl4j.internal.network.Graph;
import io.jccl.dl4j.internal.network.LayerStack;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.Network.Kind;
import io.jccl.dl4j.internal.network.NetworkState;
import io.jccl.dl4j.internal.network.SavedNetwork;
import io.jccl.dl4j.internal.sync.Exchange;
import io.jccl.dl4j.internal.sync.Step;
import io.jccl.dl4j.internal.train.Stopwatch;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.ObjIntConsumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.function.Failable;
import org.deeplearning4j.nn.conf.GradientNormalization;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.constraint.MaxNormConstraint;
import org.deeplearning4j.nn.conf.graph.MergeVertex;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.AutoEncoder;
import org.deeplearning4j.nn.conf.layers.BatchNormalization;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.layers.misc.FrozenLayer;
import org.deeplearning4j.nn.conf.layers.misc.FrozenLayerWithBackprop;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.weights.WeightInit;
import org.deeplearning4j.optimize.listeners.ScoreIterationListener;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.common.primitives.Pair;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.activations.impl.ActivationTanH;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.AMSGrad;
import org.nd4j.linalg.learning.config.AdaDelta;
import org.nd4j.linalg.learning.config.AdaGrad;
import org.nd4j.linalg.learning.config.AdaMax;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.learning.config.IUpdater;
import org.nd4j.linalg.learning.config.Nadam;
import org.nd4j.linalg.learning.config.Nesterovs;
import org.nd4j.linalg.learning.config.RmsProp;
import org.nd4j.linalg.learning.config.Sgd;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;
import org.nd4j.linalg.schedule.ExponentialSchedule;
import org.nd4j.linalg.schedule.ScheduleType;

/** Overlap, sharding and compression. Ranks are threads, and each layer is a bucket. */
class StepIT {
  private static final double ROUNDING = 1e-10;
  private static final Spread SKEWED = new Spread(new int[] {0, 9, 24}, new int[] {4, 3, 6});

  private static Exchange exchange(boolean overlap, boolean sharded, @Nullable ElementType type) {
    return new Exchange(overlap, sharded, type, true, 1);
  }

  /** Gives the network what the ranks make of it. */
  private static State run(Network network, Exchange how, int ranks, ObjIntConsumer<Step> body) {
    SavedNetwork saved = SavedNetwork.of(network);
    byte[] start = bytesOf(NetworkState.of(network));
    List<byte[]> states =
        onRanks(
            ranks,
            communicator -> {
              try (var step = new Step(saved, how, 4, communicator, new Stopwatch())) {
                overwrite(step.state(), start);
                body.accept(step, communicator.rank());
                step.verifyReplicas();
                assertThat(step.network().hasUpdater()).isEqualTo(!how.sharded());
                return bytesOf(step.state());
              }
            });
    network.updater();
    overwrite(NetworkState.of(network), states.get(0));
    return State.of(network);
  }

  private static byte[] bytesOf(NetworkState state) {
    var bytes = new ByteArrayOutputStream();
    Failable.run(() -> CheckpointFormat.writeState(state, bytes));
    return bytes.toByteArray();
  }

  private static void overwrite(NetworkState state, byte[] bytes) {
    Failable.run(() -> CheckpointFormat.readState(new ByteArrayInputStream(bytes), state));
  }

  private static Examples examples(DataSet batch, Step step) {
    DataType type = step.network().model().params().dataType();
    return new Examples(batch.getFeatures().castTo(type), batch.getLabels().castTo(type), null);
  }

  /** The largest batches are added in two parts. */
  private static void takeSteps(Step step, int rank) {
    var batches = SKEWED.batchesOf(rank);
    for (int count = 1; count <= 4; count++) {
      Nd4j.getRandom().setSeed(count);
      if (batches.hasNext()) {
        List<DataSet> parts = batches.next().batchBy(4);
        for (int i = 0; i < parts.size(); i++) {
          step.add(examples(parts.get(i), step), i == parts.size() - 1);
        }
      }
      step.apply(step.exchange(false));
    }
  }

  private static State trained(Network network, Exchange how) {
    return run(network, how, SKEWED.ranks(), StepIT::takeSteps);
  }

  /** As a graph, the output takes the last two layers' activations. */
  private static Network chain(
      Kind kind, NeuralNetConfiguration.Builder options, InputType input, Layer... hidden) {
    Layer output =
        new OutputLayer.Builder().nOut(Samples.CLASSES).activation(Activation.SOFTMAX).build();
    options.activation(Activation.TANH);
    if (kind == Kind.LAYER_STACK) {
      var layers = options.list(ArrayUtils.add(hidden, output)).setInputType(input);
      return new LayerStack(new MultiLayerNetwork(layers.build()));
    }
    var graph = options.graphBuilder().addInputs("0").setInputTypes(input);
    for (int i = 0; i < hidden.length; i++) {
      graph.addLayer("" + (i + 1), hidden[i], "" + i);
    }
    graph.addVertex("both", new MergeVertex(), "" + (hidden.length - 1), "" + hidden.length);
    return new Graph(
        new ComputationGraph(graph.addLayer("out", output, "both").setOutputs("out").build()));
  }

  /**
   * Layers differ in updaters and regularisation, and one has fewer weights than there are ranks.
   */
  private static Network mixed(Kind kind, NeuralNetConfiguration.Builder options) {
    var decaying = new Nesterovs(new ExponentialSchedule(ScheduleType.ITERATION, 0.1, 0.8));
    return chain(
        kind,
        options.dataType(DataType.DOUBLE).constrainWeights(new MaxNormConstraint(0.9, 1)),
        InputType.feedForward(Samples.FEATURES),
        new AutoEncoder.Builder().nOut(7).l1(1e-3).build(),
        new DenseLayer.Builder().nOut(1).biasUpdater(decaying).weightDecay(0.05).build(),
        new DenseLayer.Builder().nOut(1).build(),
        new DenseLayer.Builder().nOut(5).build());
  }

  private static void assertClose(State actual, State expected) {
    assertThat(actual.distanceTo(expected)).isLessThan(ROUNDING);
    assertThat(actual.iterations()).isEqualTo(expected.iterations());
    assertThat(actual.updater())
        .zipSatisfy(expected.updater(), (a, b) -> assertThat(a).isCloseTo(b, within(ROUNDING)));
  }

  /** The second half starts from a whole state, which the ranks must split as DL4J lays it out. */
  private static void assertShardsLikeOneProcess(Supplier<Network> build) {
    Network network = build.get();
    trained(network, exchange(false, true, null));
    State sharded = trained(network, exchange(true, true, null));
    assertClose(sharded, trainedAlone(build.get(), SKEWED, 2));
  }

  static Stream<IUpdater> updaters() {
    return Stream.of(
        new Sgd(0.1),
        new Nesterovs(0.1),
        new AdaGrad(0.1),
        new AdaDelta(),
        new RmsProp(0.01),
        new Adam(0.01),
        new AdaMax(0.01),
        new Nadam(0.01),
        new AMSGrad(0.01));
  }

  @ParameterizedTest
  @MethodSource("updaters")
  void aShardedUpdaterLeavesTheWeightsAndTheStateOfOneProcess(IUpdater updater) {
    assertShardsLikeOneProcess(() -> mixed(Kind.LAYER_STACK, adam(0).updater(updater)));
  }

  @ParameterizedTest
  @EnumSource
  void aShardedUpdaterClipsAsOneProcessDoes(GradientNormalization clipping) {
    assertShardsLikeOneProcess(
        () ->
            mixed(
                Kind.GRAPH,
                adam(0).gradientNormalization(clipping).gradientNormalizationThreshold(0.05)));
  }

  private static Network zoo(Kind kind, DataType type) {
    return chain(
        kind,
        adam(0).dataType(type).gradientNormalization(GradientNormalization.ClipL2PerLayer),
        InputType.convolutionalFlat(2, 3, 1),
        new FrozenLayer(new ConvolutionLayer.Builder(1, 1).nIn(1).nOut(2).build()),
        new ConvolutionLayer.Builder(2, 2).nOut(3).build(),
        new BatchNormalization(),
        new DenseLayer.Builder().nOut(4).dropOut(0.8).build(),
        new FrozenLayerWithBackprop(new DenseLayer.Builder().nIn(4).nOut(4).build()),
        new DenseLayer.Builder().nOut(5).build());
  }

  @ParameterizedTest
  @EnumSource
  void overlapChangesNoBitAndShardingOnlyTheRoundingWithBatchNormAndFrozenLayers(Kind kind) {
    State plain = trained(zoo(kind, DataType.DOUBLE), exchange(false, false, null));
    State sharded = trained(zoo(kind, DataType.DOUBLE), exchange(false, true, null));
    assertThat(trained(zoo(kind, DataType.DOUBLE), exchange(true, false, null))).isEqualTo(plain);
    assertThat(trained(zoo(kind, DataType.DOUBLE), exchange(true, true, null))).isEqualTo(sharded);
    assertClose(sharded, plain);
    assertThat(plain.weights()).startsWith(frozenPartOf(zoo(kind, DataType.DOUBLE)));
  }

  private static Double[] frozenPartOf(Network zoo) {
    return State.of(zoo).weights().subList(0, 4).toArray(Double[]::new);
  }

  /** Holds backpropagation up until the idle rank has part of the sum. */
  public static final class Waiting extends ActivationTanH {
    static volatile CompletableFuture<INDArray> idleRanksGradient = new CompletableFuture<>();

    @Override
    public Pair<INDArray, INDArray> backprop(INDArray in, INDArray epsilon) {
      INDArray gradient = idleRanksGradient.join();
      long deadline = System.nanoTime() + TimeUnit.MINUTES.toNanos(1);
      while (gradient.getDouble(gradient.length() - 1) == 0) {
        assertThat(deadline - System.nanoTime()).as("nothing was sent").isPositive();
        LockSupport.parkNanos(1_000_000);
      }
      return super.backprop(in, epsilon);
    }
  }

  @ParameterizedTest
  @EnumSource
  void theLastLayersAreSummedWhileTheFirstIsStillBackpropagating(Kind kind) {
    Waiting.idleRanksGradient = new CompletableFuture<>();
    Network network =
        chain(
            kind,
            adam(0),
            InputType.feedForward(Samples.FEATURES),
            new DenseLayer.Builder().nOut(4).activation(new Waiting()).build(),
            new DenseLayer.Builder().nOut(4).build());
    State trained =
        run(
            network,
            exchange(true, false, null),
            2,
            (step, rank) -> {
              if (rank == 0) {
                step.add(examples(Samples.batch(new int[] {1, 2}), step), true);
              } else {
                Waiting.idleRanksGradient.complete(
                    step.network().updater().getFlattenedGradientsView());
              }
              step.apply(step.exchange(false));
            });
    assertThat(trained.iterations()).isEqualTo(1);
  }

  @ParameterizedTest
  @CsvSource({"FLOAT16, false", "BFLOAT16, true"})
  void compressionStaysNearTheExactResult(ElementType type, boolean sharded) {
    Supplier<Network> build = () -> zoo(Kind.GRAPH, DataType.FLOAT);
    State exact = trained(build.get(), exchange(false, sharded, null));
    State compressed = trained(build.get(), exchange(false, sharded, type));
    assertThat(compressed.distanceTo(exact))
        .isStrictlyBetween(0.0, exact.distanceTo(State.of(build.get())) / 4);
    assertThat(trained(build.get(), exchange(true, sharded, type))).isEqualTo(compressed);
  }

  /** The weight of a line that is far below its target, so that each step's gradient is -x. */
  private static double weightAfter(int steps, ElementType type, float x) {
    var line = new OutputLayer.Builder(LossFunction.L1).nIn(1).nOut(1).hasBias(false);
    var options = adam(0).l2(0).updater(new Sgd(1)).weightInit(WeightInit.ZERO);
    var network =
        new MultiLayerNetwork(options.list(line.activation(Activation.IDENTITY).build()).build());
    var row =
        new Examples(
            Nd4j.create(new float[][] {{x}}), Nd4j.create(new float[][] {{Float.MAX_VALUE}}), null);
    ObjIntConsumer<Step> body =
        (step, rank) -> {
          for (int count = 0; count < steps; count++) {
            step.add(row, true);
            step.apply(step.exchange(false));
          }
        };
    return run(new LayerStack(network), exchange(false, false, type), 2, body).weights().get(0);
  }

  /** Rounding alone would stay 0.3% off in bfloat16, and at zero in float16. */
  @ParameterizedTest
  @CsvSource({"BFLOAT16, 1.003, 0.01", "FLOAT16, 1e-7, 2"})
  void errorFeedbackMakesUpForRounding(ElementType type, float x, double percent) {
    assertThat(weightAfter(100, type, x)).isCloseTo(100.0 * x, withinPercentage(percent));
  }

  @Test
  void aGradientPastTheRangeOfFloat16IsSentInParts() {
    assertThat(weightAfter(2, FLOAT16, 1e6f)).isEqualTo(2 * 65536);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aStepThatIsNotFiniteLeavesNoTraceThoughItsBucketsHadLeft(boolean sharded) {
    Exchange how = exchange(true, sharded, BFLOAT16);
    Supplier<Network> build = () -> zoo(Kind.LAYER_STACK, DataType.FLOAT);
    List<List<Integer>> named = new ArrayList<>(List.of(List.of(), List.of(), List.of()));
    ObjIntConsumer<Step> disturbed =
        (step, rank) -> {
          takeSteps(step, rank);
          DataSet batch = Samples.batch(new int[] {1, 2});
          batch.getLabels().putScalar(0, 0, rank == 1 ? Double.NaN : 0);
          step.add(examples(batch, step), true);
          named.set(rank, step.exchange(false).nonFinite());
          takeSteps(step, rank);
        };
    ObjIntConsumer<Step> undisturbed =
        (step, rank) -> {
          takeSteps(step, rank);
          takeSteps(step, rank);
        };
    assertThat(run(build.get(), how, 3, disturbed))
        .isEqualTo(run(build.get(), how, 3, undisturbed));
    assertThat(named).containsOnly(List.of(1));
  }

  private static Network wide(int units, NeuralNetConfiguration.Builder options) {
    return Samples.network(Kind.GRAPH, options, new DenseLayer.Builder().nOut(units).build());
  }

  public static final class OwnSgd extends Sgd {
    @Override
    public OwnSgd clone() {
      return new OwnSgd();
    }
  }

  @Test
  void byDefaultShardsLargeNetworksAndOverlapsBetweenHostsUnlessSomethingNeedsTheWhole() {
    Network large = wide(10_000, adam(0));
    Exchange usual = Exchange.choose(large, null, null, null);
    assertThat(List.of(usual.sharded(), usual.sharedMemory())).containsOnly(true);
    assertThat(Map.of(1, false, 2, true))
        .allSatisfy((hosts, on) -> assertThat(usual.onHosts(hosts).overlap()).isEqualTo(on));
    assertThat(Exchange.choose(large, null, null, FLOAT16).sharded()).isFalse();
    assertThat(Exchange.choose(wide(10, adam(0)), null, null, null).sharded()).isFalse();
    Network own = wide(10_000, adam(0).updater(new OwnSgd()));
    assertThat(Exchange.choose(own, null, null, null).sharded()).isFalse();

    large.model().setListeners(new ScoreIterationListener());
    Exchange watched = Exchange.choose(large, null, null, null).onHosts(2);
    assertThat(List.of(watched.sharded(), watched.overlap(), watched.sharedMemory()))
        .containsOnly(false);
  }

  @Test
  void refusesWhatItCannotShardOrCompress() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Exchange.choose(wide(1, adam(0).updater(new OwnSgd())), null, true, null))
        .withMessageContainingAll("shardUpdater", "OwnSgd");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Exchange.choose(mixed(Kind.GRAPH, adam(0)), null, null, FLOAT16))
        .withMessageContainingAll("compression", "DOUBLE");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> new Dl4jTrainer().compression(ElementType.INT8))
        .withMessageContainingAll("float16, bfloat16", "int8");
  }
}
