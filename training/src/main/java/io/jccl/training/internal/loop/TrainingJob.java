package io.jccl.training.internal.loop;

import static java.util.Objects.requireNonNull;

import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.internal.launch.Cluster;
import io.jccl.internal.launch.NoRoomException;
import io.jccl.training.internal.checkpoint.CheckpointFormat;
import io.jccl.training.internal.checkpoint.CheckpointLocation;
import io.jccl.training.internal.checkpoint.CheckpointLocation.Address;
import io.jccl.training.internal.checkpoint.FailedFit;
import io.jccl.training.internal.checkpoint.FitAttempts;
import io.jccl.training.internal.checkpoint.FitHistory;
import io.jccl.training.internal.checkpoint.StoreServer.Store;
import io.jccl.training.internal.loop.RankTraining.RankResult;
import io.jccl.training.internal.loop.RankTraining.Trained;
import io.jccl.training.internal.loop.Recovery.Resumed;
import io.jccl.training.internal.model.Replica;
import io.jccl.training.internal.model.TrainableModel;
import io.jccl.training.internal.model.WeightsFingerprint;
import io.jccl.training.internal.report.DataNames;
import io.jccl.training.internal.report.FitDescription;
import io.jccl.training.internal.report.FitProgress;
import io.jccl.training.internal.report.FitSummary;
import io.jccl.training.internal.report.RankChangeSummary;
import io.jccl.training.internal.rows.RankInput;
import io.jccl.training.internal.state.ScratchStore;
import io.jccl.training.internal.state.StateStore;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import org.slf4j.Logger;

/** The driver's part of one fit: it runs the ranks, and keeps their state when they fail. */
public final class TrainingJob {
  private final Cluster<RankInput> cluster;
  private final FitEnvironment environment;
  private final TrainingPlan plan;
  private final Consumer<FitProgress> onProgress;
  private final Logger log;
  private final String id = UUID.randomUUID().toString();

  /** The set is synchronized, because the thread that reads checkpoints for the ranks warns too. */
  private final Set<String> warnings = Collections.synchronizedSet(new LinkedHashSet<>());

  private final Instant began = Instant.now();
  private final long startedAtNanos = System.nanoTime();
  private final List<RankChangeSummary> rankChanges = new ArrayList<>();
  private int restarts;

  /**
   * The cluster must give each rank one or more inputs. However many ranks a run has, together they
   * must get the same inputs in the same order.
   */
  public TrainingJob(
      Cluster<RankInput> cluster,
      FitEnvironment environment,
      TrainingPlan plan,
      Consumer<FitProgress> onProgress,
      Logger log) {
    this.cluster = cluster;
    this.environment = environment;
    this.plan = plan;
    this.onProgress = onProgress;
    this.log = log;
  }

  /**
   * Trains the model, which changes only once the whole trained state is on the driver.
   *
   * @param location opens the checkpoints' location, given the fit's id and a sink for warnings
   */
  public FitSummary run(
      TrainableModel model,
      DataNames names,
      BiFunction<String, Consumer<String>, CheckpointLocation> location) {
    try (CheckpointLocation checkpoints = location.apply(id, this::warn);
        var trained = new ScratchStore(environment)) {
      List<RankResult> results;
      try {
        results = train(model, checkpoints, trained);
        CheckpointFormat.readState(
            trained.openLatest().orElseThrow(), model.state(/* withOptimizer= */ true));
      } catch (RuntimeException | Error | IOException failure) {
        FailedFit.preserve(checkpoints, failure, log);
        throw failure;
      }
      checkpoints.discard();
      return summarise(model, names, results);
    } catch (IOException e) {
      throw FitAttempts.stateFailure(e);
    }
  }

  private List<RankResult> train(
      TrainableModel model, CheckpointLocation checkpoints, StateStore trained) throws IOException {
    Replica.Factory factory = model.replicaFactory();
    String configuration = model.configuration();
    WeightsFingerprint weights = WeightsFingerprint.of(model);
    if (!Double.isFinite(weights.norm())) {
      throw new IllegalArgumentException("The network has weights that are not finite");
    }
    try (var start = new ScratchStore(environment)) {
      start.add(out -> CheckpointFormat.writeState(model.state(/* withOptimizer= */ false), out));
      Map<Store, StateStore> stores =
          Map.of(Store.START, start, Store.CHECKPOINTS, checkpoints.store(), Store.RESULT, trained);
      Address address = checkpoints.address();
      var attempts = new FitAttempts<>(cluster, stores, this::receive);
      try {
        return attempts.run(
            plan.maxRestarts(),
            attempt ->
                new RankTraining(
                    id, factory, configuration, weights, plan, environment, address, attempt));
      } catch (NoRoomException | JcclException failure) {
        if (!(failure instanceof JcclException ours) || ours.reason() == Reason.LOST) {
          rescue(attempts, address, failure);
        }
        throw failure;
      } finally {
        restarts = attempts.restarts();
      }
    }
  }

  /**
   * Has the surviving executors of a fit that has given up save their snapshot, which may be later
   * than the last checkpoint.
   */
  private void rescue(FitAttempts<RankInput> attempts, Address checkpoints, Throwable failure) {
    try {
      attempts.runOnSurvivors(new SnapshotRescue(environment, checkpoints));
    } catch (RuntimeException unsaved) {
      failure.addSuppressed(unsaved);
    }
  }

  private void receive(Object event) {
    if (event instanceof FitProgress progress) {
      onProgress.accept(progress);
    } else if (event instanceof Resumed resumed) {
      // A resume is logged as a warning, because the user must always see it, and Spark's shells
      // hide the lower log levels.
      log.warn(
          "Resuming from {}, after {} steps and {} of {} epochs",
          resumed.source(),
          resumed.steps(),
          resumed.epochs(),
          plan.epochs());
    } else if (event instanceof RankChangeSummary change) {
      rankChanges.add(change);
      log.warn(change.toString());
    } else {
      warn((String) event);
    }
  }

  private void warn(String warning) {
    if (warnings.add(warning)) {
      log.warn(warning);
    }
  }

  private FitSummary summarise(TrainableModel model, DataNames names, List<RankResult> results) {
    Trained trained = requireNonNull(results.get(0).trained());
    FitHistory history = trained.history();
    return new FitSummary(
        new FitDescription(began, model.describe(), plan.describeOn(trained.shares())),
        names,
        trained.features(),
        List.copyOf(history.epochs),
        history.lossCurve(),
        results.stream().map(RankResult::rank).toList(),
        trained.epoch(),
        history.epochs.size() < plan.epochs(),
        history.skippedSteps,
        restarts,
        List.copyOf(rankChanges),
        trained.resumedFromStep(),
        trained.connection(),
        (System.nanoTime() - startedAtNanos) / 1e9,
        List.copyOf(warnings));
  }
}
