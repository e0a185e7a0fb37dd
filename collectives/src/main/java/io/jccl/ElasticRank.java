package io.jccl;

import io.jccl.JcclException.Reason;
import io.jccl.internal.bootstrap.CoordinatorMessage.Ending;
import io.jccl.internal.bootstrap.CoordinatorMessage.Start;
import io.jccl.internal.elastic.CoordinatorLink;
import io.jccl.internal.failure.Fault;
import io.jccl.internal.failure.Health;
import io.jccl.internal.settings.Settings;
import io.jccl.spi.CommunicatorListener;
import io.jccl.spi.Launcher;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.jspecify.annotations.Nullable;

/**
 * Runs a rank of an elastic job. Its body is run once for each {@link Generation}: again with the
 * survivors after a rank is lost, and again with newcomers after it has made room for them.
 *
 * <p>A failed call may have succeeded on other ranks, and leaves its output undefined. So the body
 * keeps its state apart from the calls' buffers, and begins by taking that of rank 0.
 */
public final class ElasticRank {
  private final CoordinatorLink coordinator;
  private final Map<String, String> options;
  private final Launcher launcher;
  private boolean hasRunBody;

  /** What a rank does in one generation. It lets a {@link JcclException} pass. */
  @FunctionalInterface
  public interface GenerationBody<E extends Exception> {
    void run(Generation generation) throws E;
  }

  private ElasticRank(CoordinatorLink coordinator, Map<String, String> options, Launcher launcher) {
    this.coordinator = coordinator;
    this.options = options;
    this.launcher = launcher;
  }

  /** As {@link #run(String, Map, Launcher, GenerationBody)}, with no options. */
  public static <E extends Exception> boolean run(String coordinatorId, GenerationBody<E> body)
      throws E {
    return run(coordinatorId, Map.of(), Launcher.NONE, body);
  }

  /**
   * Takes part in the job until the body has returned on every rank of a generation, other than for
   * {@linkplain Generation#hasNewcomers newcomers}. A rank that is interrupted or cancelled leaves,
   * and the others go on. An exception of the body's own is thrown here, and fails all ranks.
   *
   * @param coordinatorId what {@link Coordinator#encode} gave
   * @return false if the job has succeeded without this rank, which was a spare or came too late
   * @throws IllegalArgumentException if the id or a setting is bad
   * @throws JcclException if the job has failed, or goes on without this rank, as it does if this
   *     was frozen or cut off, or has another version or other shared settings
   */
  public static <E extends Exception> boolean run(
      String coordinatorId, Map<String, String> options, Launcher launcher, GenerationBody<E> body)
      throws E {
    Settings settings = Settings.resolve(options, launcher);
    try (var coordinator = new CoordinatorLink(coordinatorId, settings, launcher)) {
      var rank = new ElasticRank(coordinator, options, launcher);
      for (Start start = coordinator.awaitStart();
          start != null;
          start = coordinator.awaitStart()) {
        Communicator communicator = rank.join(start);
        if (communicator != null) {
          rank.runBody(new Generation(start, communicator, coordinator::newcomerWaits), body);
        }
      }
      return rank.hasRunBody;
    }
  }

  /** Returns null if joining has failed, since the coordinator decides what follows from that. */
  @SuppressWarnings("FutureReturnValueIgnored") // The callback is all that is wanted.
  private @Nullable Communicator join(Start start) {
    CompletableFuture<Fault> stop = coordinator.stop();
    var stoppable = new StoppableLauncher(launcher, stop);
    try {
      Communicator communicator =
          Communicator.join(
              coordinator.uniqueIdOf(start), start.rank(), start.size(), options, stoppable);
      stoppable.hasJoined = true;
      Health health = communicator.session().membership().health();
      stop.thenAccept(fault -> health.fail(fault, null));
      return communicator;
    } catch (JcclException | IllegalArgumentException e) {
      if (!coordinator.isCancelled()) {
        Fault fault =
            e instanceof JcclException ours ? Fault.of(ours) : Fault.aborted(start.rank(), e);
        coordinator.report(Ending.FAILED_TO_JOIN, fault);
      }
      return null;
    }
  }

  private <E extends Exception> void runBody(Generation generation, GenerationBody<E> body)
      throws E {
    Communicator communicator = generation.communicator();
    hasRunBody = true;
    try {
      communicator.runAndClose(
          unused -> {
            try {
              body.run(generation);
            } finally {
              // An order to stop that comes after the body must not fail the closing communicator.
              coordinator.stop().cancel(false);
            }
            // A body that has swallowed a failure must not count as done.
            communicator.session().membership().health().throwIfFailed();
          });
      coordinator.report(generation.hasToldOfNewcomers() ? Ending.MADE_ROOM : Ending.DONE, null);
    } catch (Throwable thrown) {
      if (thrown instanceof JcclException failure && failure.reason() != Reason.CANCELLED) {
        // A peer's loss may have ended the call first, but that is not why this rank leaves.
        coordinator.throwIfCancelled();
      }
      if (coordinator.isCancelled() || thrown instanceof InterruptedException) {
        throw thrown;
      }
      JcclException ours = ExceptionUtils.throwableOfType(thrown, JcclException.class);
      if (ours == null) {
        coordinator.report(Ending.THREW, Fault.aborted(communicator.rank(), thrown));
        throw thrown;
      }
      coordinator.report(Ending.FAILED, Fault.of(ours));
    }
  }

  /**
   * Wraps the user's launcher, so that the coordinator's order to stop cancels a join. Until the
   * join has ended, there is no communicator that the order could fail.
   */
  private static final class StoppableLauncher implements Launcher {
    private final Launcher launcher;
    private final CompletableFuture<Fault> stop;
    private volatile boolean hasJoined;

    StoppableLauncher(Launcher launcher, CompletableFuture<Fault> stop) {
      this.launcher = launcher;
      this.stop = stop;
    }

    @Override
    public boolean isCancelled() {
      return launcher.isCancelled() || (!hasJoined && stop.isDone());
    }

    @Override
    public String settingsOrigin() {
      return launcher.settingsOrigin();
    }

    @Override
    public Map<String, String> settings() {
      return launcher.settings();
    }

    @Override
    public Map<String, String> defaults() {
      return launcher.defaults();
    }

    @Override
    public String executorId() {
      return launcher.executorId();
    }

    @Override
    public @Nullable CommunicatorListener listener() {
      return launcher.listener();
    }
  }
}
