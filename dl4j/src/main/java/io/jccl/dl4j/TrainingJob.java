package io.jccl.dl4j;

import static java.util.Objects.requireNonNull;

import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.dl4j.RankTraining.Result;
import io.jccl.dl4j.RankTraining.Trained;
import io.jccl.dl4j.Recovery.Resumed;
import io.jccl.dl4j.internal.checkpoint.CheckpointFormat;
import io.jccl.dl4j.internal.checkpoint.CheckpointPlace;
import io.jccl.dl4j.internal.checkpoint.ScratchStore;
import io.jccl.dl4j.internal.checkpoint.StateStore;
import io.jccl.dl4j.internal.checkpoint.StoreServer;
import io.jccl.dl4j.internal.checkpoint.StoreServer.Store;
import io.jccl.dl4j.internal.data.Placement.Share;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.NetworkState;
import io.jccl.dl4j.internal.network.SavedNetwork;
import io.jccl.dl4j.internal.network.WeightsFingerprint;
import io.jccl.dl4j.internal.report.ColumnNames;
import io.jccl.spark.internal.job.BarrierJob;
import io.jccl.spark.internal.wire.Letters;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Option;

/** One fit, on the driver: runs the ranks, and runs them again when one is lost. */
final class TrainingJob {
  private static final Logger LOG = LoggerFactory.getLogger(Dl4jTrainer.class);

  private final BarrierJob<Share> job;
  private final ColumnNames names;
  private final TrainingPlan plan;
  private final int maxRestarts;
  private final Consumer<Progress> onProgress;
  private final String id = UUID.randomUUID().toString();

  /** The thread that reads checkpoints for the ranks warns too. */
  private final Set<String> warnings = Collections.synchronizedSet(new LinkedHashSet<>());

  private final Instant began = Instant.now();
  private final long startedAt = System.nanoTime();
  private int restarts;

  TrainingJob(
      BarrierJob<Share> job,
      ColumnNames names,
      TrainingPlan plan,
      int maxRestarts,
      Consumer<Progress> onProgress) {
    this.job = job;
    this.names = names;
    this.plan = plan;
    this.maxRestarts = maxRestarts;
    this.onProgress = onProgress;
  }

  /** The network changes only once the whole trained state is on the driver. */
  TrainingSummary run(Network network, SparkSession session, @Nullable String folder) {
    Option<String> sparkFolder = session.sparkContext().getCheckpointDir();
    try (var checkpoints =
            new CheckpointPlace(
                folder,
                sparkFolder.isDefined() ? sparkFolder.get() : null,
                id,
                session.sessionState().newHadoopConf(),
                this::warn);
        var trained = new ScratchStore()) {
      List<byte[]> results;
      try {
        results = train(network, checkpoints, trained);
        // A network makes its updater on first use, and the trained state needs a place in it.
        network.updater();
        CheckpointFormat.readState(trained.openLatest().orElseThrow(), NetworkState.of(network));
      } catch (RuntimeException | Error | IOException failure) {
        preserve(checkpoints, failure);
        throw failure;
      }
      checkpoints.discard();
      return summarise(network, results);
    } catch (IOException e) {
      throw new UncheckedIOException("The driver cannot read or write the network's state", e);
    }
  }

  private List<byte[]> train(Network network, CheckpointPlace checkpoints, StateStore trained)
      throws IOException {
    List<TrainingListener> listeners = listenersOf(network);
    SavedNetwork saved = SavedNetwork.of(network);
    WeightsFingerprint weights = WeightsFingerprint.of(network);
    if (!Double.isFinite(weights.norm())) {
      throw new IllegalArgumentException("The network has weights that are not finite");
    }
    try (var start = new ScratchStore()) {
      start.add(out -> CheckpointFormat.writeState(NetworkState.of(network), out));
      Map<Store, StateStore> stores =
          Map.of(Store.START, start, Store.CHECKPOINTS, checkpoints.store(), Store.RESULT, trained);
      for (; ; restarts++) {
        var ranks =
            new RankTraining(id, saved, weights, listeners, plan, checkpoints.address(), restarts);
        try (var server = new StoreServer(stores)) {
          return job.run(ranks, this::receive, server);
        } catch (JcclException failure) {
          requireWorthRestarting(failure);
          warn(
              "Restart %d of at most %d, after: %s"
                  .formatted(restarts + 1, maxRestarts, failure.getMessage()));
        }
      }
    }
  }

  /**
   * Keeps a failed fit's last checkpoint, and says where it is. A {@link JcclException} is thrown
   * anew with that in its message. Any other failure may be the user's own, so it keeps its type
   * and its text, and gets a note.
   */
  private static void preserve(CheckpointPlace checkpoints, Throwable failure) {
    // An interrupt may be what ended the fit, and it would close the files that are copied here.
    boolean interrupted = Thread.interrupted();
    String note;
    try {
      note =
          checkpoints
              .preserve()
              .map(
                  ("The last checkpoint is in %s. To go on from it, run the same fit with that as"
                          + " its checkpoint folder.")
                      ::formatted)
              .orElse(null);
    } catch (IOException | RuntimeException unsaved) {
      failure.addSuppressed(unsaved);
      return;
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
    // A checkpoint that the fit has refused is none to go on from.
    boolean refused =
        failure instanceof IllegalArgumentException && checkpoints.address().permanent();
    if (note == null || refused) {
      return;
    }
    LOG.warn(note);
    if (failure instanceof JcclException ours) {
      var noted =
          new JcclException(
              ours.reason(),
              ours.rank().orElse(-1),
              ours.getMessage() + "\n" + note,
              ours.getCause());
      Stream.of(ours.getSuppressed()).forEach(noted::addSuppressed);
      throw noted;
    }
    failure.addSuppressed(new JcclException(note));
  }

  private void requireWorthRestarting(JcclException failure) {
    if (failure.getCause() instanceof IllegalArgumentException badInput) {
      throw new IllegalArgumentException(badInput.getMessage(), failure);
    }
    if (failure.reason() != Reason.LOST) {
      throw failure;
    }
    if (restarts == maxRestarts) {
      throw new JcclException(
          Reason.LOST,
          failure.rank().orElse(-1),
          "Gave up after %d restarts, which is maxRestarts: %s"
              .formatted(restarts, failure.getMessage()),
          failure);
    }
  }

  private static List<TrainingListener> listenersOf(Network network) {
    for (TrainingListener listener : network.listeners()) {
      if (!(listener instanceof Serializable)) {
        throw new IllegalArgumentException(
            ("The network's listeners run on rank 0, but %s is not Serializable. Remove it, or"
                    + " follow training on the driver with onProgress.")
                .formatted(listener.getClass().getName()));
      }
    }
    return List.copyOf(network.listeners());
  }

  private void receive(Object report) {
    if (report instanceof Progress progress) {
      onProgress.accept(progress);
    } else if (report instanceof Resumed resumed) {
      // Spark's shells hide the levels below this one, and a resume must never go unseen.
      LOG.warn(
          "Resuming from the checkpoint in {}, after {} steps and {} of {} epochs",
          resumed.place(),
          resumed.steps(),
          resumed.epochs(),
          plan.epochs());
    } else {
      warn((String) report);
    }
  }

  private void warn(String warning) {
    if (warnings.add(warning)) {
      LOG.warn(warning);
    }
  }

  private TrainingSummary summarise(Network network, List<byte[]> serialized) {
    List<Result> results = serialized.stream().map(bytes -> (Result) Letters.open(bytes)).toList();
    Trained trained = requireNonNull(results.get(0).trained());
    History history = trained.history();
    return new Summary(
        FitDescription.of(began, network, plan, results.size()),
        names.features(),
        names.label(),
        names.classes(),
        trained.features(),
        List.copyOf(history.epochs),
        history.lossCurve(),
        results.stream().map(Result::rank).toList(),
        trained.epoch(),
        history.epochs.size() < plan.epochs(),
        history.skippedSteps,
        restarts,
        trained.resumedFromStep(),
        trained.connection(),
        (System.nanoTime() - startedAt) / 1e9,
        List.copyOf(warnings));
  }
}
