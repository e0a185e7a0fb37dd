package io.jccl.dl4j;

import static java.util.Objects.requireNonNull;

import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.dl4j.RankTraining.Checkpoints;
import io.jccl.dl4j.RankTraining.Result;
import io.jccl.dl4j.RankTraining.Trained;
import io.jccl.dl4j.internal.data.Placement.Share;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.SavedNetwork;
import io.jccl.dl4j.internal.report.ColumnNames;
import io.jccl.spark.internal.driver.Responder;
import io.jccl.spark.internal.job.BarrierJob;
import io.jccl.spark.internal.wire.Letters;
import java.io.IOException;
import java.io.Serializable;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.function.Consumer;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.SparkContext;
import org.apache.spark.util.SerializableConfiguration;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One fit, on the driver: runs the ranks, and runs them again when one is lost. */
final class TrainingJob {
  private static final Logger LOG = LoggerFactory.getLogger(Dl4jTrainer.class);

  private final BarrierJob<Share> job;
  private final ColumnNames names;
  private final TrainingPlan plan;
  private final int maxRestarts;
  private final Consumer<Progress> onProgress;
  private final String id = UUID.randomUUID().toString();
  private final Set<String> warnings = new LinkedHashSet<>();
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

  /** With no folder, it takes one of its own in Spark's checkpoint folder, if that is set. */
  TrainingSummary run(Network network, @Nullable String folder) {
    SparkContext spark = job.input().spark();
    if (folder != null || spark.getCheckpointDir().isEmpty()) {
      return train(network, folder == null ? null : create(folder, spark.hadoopConfiguration()));
    }
    Checkpoints temporary =
        create(spark.getCheckpointDir().get() + "/jccl-" + id, spark.hadoopConfiguration());
    try {
      return train(network, temporary);
    } finally {
      delete(temporary);
    }
  }

  private Checkpoints create(String folder, Configuration hadoop) {
    try {
      var path = new Path(folder);
      FileSystem files = path.getFileSystem(hadoop);
      if (!files.mkdirs(path)) {
        throw new IOException("the file system refuses");
      }
      return new Checkpoints(files.makeQualified(path), new SerializableConfiguration(hadoop), id);
    } catch (IOException | IllegalArgumentException e) {
      throw new IllegalArgumentException(
          "Cannot make the checkpoint folder %s: %s".formatted(folder, e.getMessage()), e);
    }
  }

  private static void delete(Checkpoints temporary) {
    try {
      temporary.folder().getFileSystem(temporary.hadoop().value()).delete(temporary.folder(), true);
    } catch (IOException e) {
      LOG.warn("Cannot remove the checkpoints in {}", temporary.folder(), e);
    }
  }

  private TrainingSummary train(Network network, @Nullable Checkpoints checkpoints) {
    List<TrainingListener> listeners = listenersOf(network);
    SavedNetwork start = SavedNetwork.of(network);
    for (; ; restarts++) {
      try {
        var ranks = new RankTraining(start, listeners, plan, checkpoints, restarts);
        return finish(network, job.run(ranks, this::receive, Responder.NONE));
      } catch (JcclException failure) {
        requireWorthRestarting(failure);
        warn(
            "Restart %d of at most %d, from %s, after: %s"
                .formatted(
                    restarts + 1,
                    maxRestarts,
                    checkpoints == null
                        ? "the first step, as no checkpoint folder is set"
                        : "the last checkpoint",
                    failure.getMessage()));
      }
    }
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
    } else {
      warn((String) report);
    }
  }

  private void warn(String warning) {
    if (warnings.add(warning)) {
      LOG.warn(warning);
    }
  }

  private TrainingSummary finish(Network network, List<byte[]> sealed) {
    List<Result> results = sealed.stream().map(bytes -> (Result) Letters.open(bytes)).toList();
    Trained trained = requireNonNull(results.get(0).trained());
    History history = trained.history();
    trained.state().applyTo(network);
    return new Summary(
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
