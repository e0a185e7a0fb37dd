package io.jccl.training.internal.loop;

import io.jccl.ElementType;
import io.jccl.internal.launch.ThreadCluster;
import io.jccl.training.internal.model.LinearModel;
import io.jccl.training.internal.model.LinearModel.StateCopy;
import io.jccl.training.internal.report.DataNames;
import io.jccl.training.internal.report.FitProgress;
import io.jccl.training.internal.report.FitSummary;
import io.jccl.training.internal.rows.Packing;
import io.jccl.training.internal.rows.RankInput;
import io.jccl.training.internal.rows.RankInput.RowSource;
import io.jccl.training.internal.rows.RowFormat;
import io.jccl.training.internal.rows.RowValues;
import io.jccl.training.internal.state.InMemoryScratchFile;
import io.jccl.training.internal.state.ScratchFile;
import io.jccl.training.internal.step.GradientExchange;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.IntStream;
import org.slf4j.event.SubstituteLoggingEvent;
import org.slf4j.helpers.SubstituteLogger;

/** The settings and the data of a fit on threads. By default it has three epochs of five steps. */
final class ThreadFit {
  static final int FEATURES = 7;

  /** One training row. */
  record Example(double[] features, double label, double weight) {}

  List<List<Example>> rows = List.of(examples(0, 40), examples(100, 24));
  List<Example> validation;
  boolean scattered;
  boolean weighted;
  boolean areRanksSet = true;
  int epochs = 3;
  int batchSize = 4;
  int batchesPerStep = 2;
  boolean shuffle = true;
  long seed = 7;
  int patience;
  double minImprovement;
  int maxSkippedSteps;
  int checkpointInterval;
  int maxRestarts = 3;
  List<Integer> inputShape = List.of();
  Long memoryBudget;
  GradientExchange exchange = new GradientExchange(null, false, null, true, false, 1, List.of());
  Consumer<FitProgress> onProgress = progress -> {};
  InMemoryCheckpoints checkpoints = new InMemoryCheckpoints(false);
  ChangingHosts<RankInput> hosts;
  long offHeapLimit = Long.MAX_VALUE;
  final Queue<SubstituteLoggingEvent> log = new ConcurrentLinkedQueue<>();

  /** Returns rows whose label is nearly a linear function of their features. */
  static List<Example> examples(int first, int count) {
    return IntStream.range(first, first + count)
        .mapToObj(
            row -> {
              double[] x = new Random(row * 7919L).doubles(FEATURES, -1, 1).toArray();
              return new Example(x, 2 * x[0] - x[5] + row % 3 / 10.0, 1);
            })
        .toList();
  }

  static List<Example> withLabels(List<Example> rows, DoubleUnaryOperator change) {
    return rows.stream()
        .map(row -> new Example(row.features, change.applyAsDouble(row.label), row.weight))
        .toList();
  }

  static LinearModel withDropout() {
    LinearModel model = LinearModel.withMomentum(FEATURES);
    model.dropout = true;
    return model;
  }

  ThreadFit with(Consumer<ThreadFit> change) {
    change.accept(this);
    return this;
  }

  ThreadFit overlappedShardedAndCompressed() {
    exchange = new GradientExchange(true, true, ElementType.BFLOAT16, true, false, 1, List.of());
    return this;
  }

  StateCopy train(LinearModel model) {
    run(model);
    return model.copyState();
  }

  FitSummary run(LinearModel model) {
    RowFormat format = model.format(weighted);
    List<Iterable<RankInput>> inputs = new ArrayList<>();
    for (List<Example> own : rows) {
      List<Example> heldOut = inputs.isEmpty() ? validation : List.of();
      inputs.add(
          () ->
              List.of(
                      new RankInput(
                          format,
                          sourceOf(own, format, scattered),
                          validation == null ? null : sourceOf(heldOut, format, true)))
                  .iterator());
    }
    var plan =
        new TrainingPlan(
            areRanksSet,
            epochs,
            batchSize,
            batchesPerStep,
            shuffle,
            seed,
            patience,
            minImprovement,
            maxSkippedSteps,
            checkpointInterval,
            maxRestarts,
            inputShape,
            memoryBudget,
            new BatchNormChoice(model.batchNormScope(), null),
            exchange);
    var job =
        new TrainingJob(
            hosts == null ? new ThreadCluster<>(inputs, Map.of()) : hosts.with(inputs),
            new HeapEnvironment(offHeapLimit),
            plan,
            onProgress,
            new SubstituteLogger("fit", log, false));
    return job.run(
        model, new DataNames(List.of("x"), "y", List.of()), (id, warnings) -> checkpoints);
  }

  private static RowSource sourceOf(List<Example> rows, RowFormat format, boolean scattered) {
    return new RowSource(
        rows.stream()
            .map(
                row ->
                    Packing.wrap(
                        format.pack(
                            0,
                            row.weight,
                            List.of(
                                format
                                    .tensors()
                                    .get(0)
                                    .pack(1, List.of(RowValues.dense(row.features))),
                                format
                                    .tensors()
                                    .get(1)
                                    .pack(1, List.of(RowValues.dense(row.label)))))))
            .iterator(),
        scattered);
  }

  private record HeapEnvironment(long offHeapLimit) implements FitEnvironment {
    @Override
    public ScratchFile newScratchFile() {
      return new InMemoryScratchFile();
    }

    @Override
    public int configuredCores() {
      return 1;
    }

    @Override
    public void throwIfCancelled() {
      if (Thread.currentThread().isInterrupted()) {
        throw new IllegalStateException("cancelled");
      }
    }

    @Override
    public List<String> offHeapWarnings(long bytes) {
      return bytes > offHeapLimit ? List.of("needs " + bytes) : List.of();
    }
  }
}
