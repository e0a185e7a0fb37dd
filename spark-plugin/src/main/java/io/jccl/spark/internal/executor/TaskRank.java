package io.jccl.spark.internal.executor;

import static io.jccl.internal.settings.SettingsTable.CONNECT_TIMEOUT;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.jccl.Communicator;
import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.UniqueId;
import io.jccl.internal.bootstrap.Patience;
import io.jccl.internal.settings.Settings;
import io.jccl.spark.internal.wire.Letters;
import io.jccl.spark.internal.wire.Request;
import io.jccl.spark.internal.wire.SparkSettings;
import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.util.TaskCompletionListener;
import org.apache.spark.util.TaskFailureListener;
import org.jspecify.annotations.Nullable;

/** A barrier task as a rank: opens its communicators and ends them with the task. */
public final class TaskRank {
  private static final Duration ECHO_DELAY = Duration.ofSeconds(3);
  private static final long FIRST_PAUSE_NANOS = 1_000_000;
  private static final long LONGEST_PAUSE_NANOS = 100_000_000;
  private static final Map<Long, TaskRank> BY_TASK = new ConcurrentHashMap<>();

  private record Joined(Communicator communicator, TaskLauncher launcher) {}

  /** Adds to an error's stack trace what Spark's own report of it lacks. */
  private static final class Context extends RuntimeException {
    Context(String text) {
      super(text, null, false, false);
    }
  }

  private final BarrierTaskContext task;
  private final String executorId = ExecutorHalf.context().executorID();
  private final List<Joined> joined = new ArrayList<>();
  private int nextOrdinal;
  private @Nullable SparkSettings settings;
  private @Nullable String inboxAddress;

  private TaskRank(BarrierTaskContext task) {
    this.task = task;
  }

  /** The rank of the calling thread's task. Only that thread may use it. */
  public static TaskRank current() {
    if (!(TaskContext.get() instanceof BarrierTaskContext task)) {
      throw new IllegalStateException(
          "Jccl.communicator() works only on the thread of a barrier task. Call it inside"
              + " rdd.barrier().mapPartitions(...), or use Jccl.on(data).run(...).");
    }
    TaskRank rank = BY_TASK.get(task.taskAttemptId());
    if (rank == null) {
      rank = new TaskRank(task);
      rank.register();
    }
    return rank;
  }

  private void register() {
    BY_TASK.put(task.taskAttemptId(), this);
    task.addTaskFailureListener((TaskFailureListener) (unused, error) -> onFailure(error));
    task.addTaskCompletionListener(
        (TaskCompletionListener) unused -> BY_TASK.remove(task.taskAttemptId()));
  }

  /** Makes this a rank of a job that fixed its settings on the driver and listens for letters. */
  public void belongTo(SparkSettings jobSettings, String jobInbox) {
    settings = jobSettings;
    inboxAddress = jobInbox;
  }

  public int rank() {
    return task.partitionId();
  }

  public int size() {
    return task.numPartitions();
  }

  public String executorId() {
    return executorId;
  }

  public boolean isKilled() {
    return task.isInterrupted();
  }

  /** Returns once the message is in the inbox of the job that this rank belongs to. */
  public void tellDriver(Serializable message) {
    ExecutorHalf.ask(Request.POST, requireNonNull(inboxAddress), Letters.seal(message));
  }

  /** Returns the answer of the responder of this rank's job, or null if that job has ended. */
  public @Nullable Object askDriver(List<?> question) {
    return ExecutorHalf.ask(Request.QUERY, requireNonNull(inboxAddress), question);
  }

  /** Rank 0 opens the meeting point, so the driver opens no port. */
  public Communicator join(Map<String, String> options) {
    SparkSettings own =
        TaskGpu.of(task).map(settings()::withGpuUnlessSet).orElseGet(this::settings);
    var launcher = new TaskLauncher(own.launcher(executorId), task);
    Patience patience = Patience.of(Settings.resolve(options, launcher), CONNECT_TIMEOUT);
    int ordinal = nextOrdinal++;
    try (UniqueId created = rank() == 0 ? UniqueId.create(options, launcher) : null) {
      String id =
          created == null ? fetchId(ordinal, patience, launcher) : publishId(ordinal, created);
      Communicator communicator = Communicator.join(id, rank(), size(), options, launcher);
      joined.add(new Joined(communicator, launcher));
      task.addTaskCompletionListener((TaskCompletionListener) unused -> communicator.close());
      return communicator;
    }
  }

  /** A Dataset action puts its session's keys in the task's properties; an RDD action does not. */
  private SparkSettings settings() {
    if (settings == null) {
      SparkSettings base = SparkSettings.of(ExecutorHalf.context().conf());
      if (task.getLocalProperty("spark.sql.execution.id") == null) {
        Object reply =
            ExecutorHalf.ask(Request.SETTINGS, task.stageId(), task.stageAttemptNumber());
        base = base.overriddenBy((Map<?, ?>) requireNonNull(reply));
      }
      settings = base.overriddenBy(task.getLocalProperties());
    }
    return settings;
  }

  private String publishId(int ordinal, UniqueId created) {
    String id = created.encode();
    ExecutorHalf.ask(
        Request.PUBLISH_ID,
        task.stageId(),
        task.stageAttemptNumber(),
        ordinal,
        id.getBytes(UTF_8),
        size() - 1);
    return id;
  }

  private String fetchId(int ordinal, Patience patience, TaskLauncher launcher) {
    Supplier<@Nullable Object> fetch =
        () ->
            ExecutorHalf.ask(Request.FETCH_ID, task.stageId(), task.stageAttemptNumber(), ordinal);
    String awaited = "for rank 0 to open its communicator number " + (ordinal + 1);
    long stallNanos = Math.min(patience.stallNanos(), patience.limitNanos());
    Optional<Object> id = poll(stallNanos, fetch);
    if (id.isEmpty() && !mustStop() && stallNanos < patience.limitNanos()) {
      launcher.onStall(
          "joining is stalled: ranks have waited %s s %s"
              .formatted(Patience.seconds(stallNanos), awaited));
      id = poll(patience.limitNanos() - stallNanos, fetch);
    }
    if (id.isPresent()) {
      return new String((byte[]) id.get(), UTF_8);
    }
    if (mustStop()) {
      String text = "rank %d was cancelled while it waited for rank 0".formatted(rank());
      throw new JcclException(Reason.CANCELLED, rank(), text, null);
    }
    String text =
        ("rank %d waited %s s %s. Every task of the stage must call Jccl.communicator() equally"
                + " often; if rank 0 is only late, raise %s.")
            .formatted(
                rank(),
                Patience.seconds(patience.limitNanos()),
                awaited,
                CONNECT_TIMEOUT.sparkKey());
    throw new JcclException(Reason.TIMEOUT, 0, text, null);
  }

  /** Tries until there is an answer, the time is up or the task is killed. */
  private Optional<Object> poll(long timeoutNanos, Supplier<@Nullable Object> attempt) {
    long deadline = System.nanoTime() + timeoutNanos;
    long pauseNanos = FIRST_PAUSE_NANOS;
    Object answer = attempt.get();
    while (answer == null && !mustStop() && System.nanoTime() - deadline < 0) {
      LockSupport.parkNanos(pauseNanos);
      pauseNanos = Math.min(pauseNanos + pauseNanos / 4, LONGEST_PAUSE_NANOS);
      answer = attempt.get();
    }
    return Optional.ofNullable(answer);
  }

  private boolean mustStop() {
    return isKilled() || Thread.currentThread().isInterrupted();
  }

  /** Whether the error may only be the news that another rank has failed. */
  public boolean mayBeEcho(Throwable error) {
    JcclException ours = ExceptionUtils.throwableOfType(error, JcclException.class);
    return ours != null
        && switch (ours.reason()) {
          case ABORTED, CANCELLED -> ours.getCause() == null || ours.rank().orElse(-1) != rank();
          // In joining, a rank that throws just goes away.
          case LOST -> joined.size() < nextOrdinal;
          case MISMATCH, TIMEOUT -> false;
          case OTHER -> true;
        };
  }

  /** Such as {@code rank 2 of 4 failed on executor 1 (host)}. */
  public String describeFailure() {
    return "rank %d of %d failed on executor %s (%s)"
        .formatted(
            rank(), size(), executorId, SparkEnv.get().blockManager().blockManagerId().host());
  }

  /** Fails the task's communicators, and returns their ranks' last calls as lines to append. */
  public String abort(Throwable error) {
    joined.forEach(one -> one.communicator.abort(error));
    return joined.stream().map(one -> one.launcher.lastCalls()).collect(Collectors.joining());
  }

  /**
   * Spark reports the first task failure that it hears of, and kills the other tasks. So a task
   * with an echo holds back until that kill, to let the original error get there first.
   */
  private void onFailure(Throwable error) {
    String lastCalls = abort(error);
    if (ExceptionUtils.indexOfType(error, JcclException.class) < 0) {
      error.addSuppressed(new Context(describeFailure() + lastCalls));
    }
    if (mayBeEcho(error)) {
      poll(ECHO_DELAY.toNanos(), () -> null);
    }
  }
}
