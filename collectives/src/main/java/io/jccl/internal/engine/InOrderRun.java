package io.jccl.internal.engine;

/**
 * Runs the tasks of a small call in the order of the schedule, each in one go. That order keeps
 * every dependency, so the run needs none of the checks by which a {@link Plan}'s queues overlap
 * large blocks, and which would take most of a small call's time.
 *
 * <p>The run <em>gives up</em> if a link does not take a whole block, or if data is long in coming.
 * The queues then go on from where it stopped, since they work on the same tasks.
 */
final class InOrderRun {
  /** A call is small if each queue moves less than this, which is the least that a piece can be. */
  private static final long MAX_QUEUE_BYTES = 16 << 10;

  /** After this many polls in vain the run gives up, so that every link's header gets checked. */
  private static final int MAX_IDLE_POLLS = 256;

  private final OpTask[] allTasks;
  private final TaskQueue[] queues;

  /** The first {@link #count} of these are the tasks whose blocks are not empty. */
  private final OpTask[] tasks;

  /** For each task, this says whether it is a send after which its link must be flushed. */
  private final boolean[] flushes;

  private int count;
  private boolean fits;
  private boolean active;
  private int next;
  private int idlePolls;

  /** The tasks of each channel must be in the order of the schedule. */
  InOrderRun(OpTask[] allTasks, TaskQueue[] queues) {
    this.allTasks = allTasks;
    this.queues = queues;
    this.tasks = new OpTask[allTasks.length];
    this.flushes = new boolean[allTasks.length];
  }

  /** Prepares for calls of the size that the tasks and the queues have just been bound to. */
  void bind(CallContext context) {
    // A link that carries no bytes has no task to move its header, so it needs the queues.
    fits = context.channels == 1;
    for (TaskQueue queue : queues) {
      fits &=
          queue.totalBytes < MAX_QUEUE_BYTES
              && (queue.totalBytes > 0 || !(queue instanceof LinkQueue));
    }
    count = 0;
    for (int i = 0; fits && i < allTasks.length; i++) {
      if (allTasks[i].bytes > 0) {
        tasks[count++] = allTasks[i];
      }
    }
    for (int i = 0; i < count; i++) {
      flushes[i] = i + 1 == count || tasks[i + 1].sendQueue != tasks[i].sendQueue;
    }
  }

  void rewind() {
    active = fits;
    next = 0;
    idlePolls = 0;
  }

  /** Whether the run is in charge of the call: the call is small, and the run has not given up. */
  boolean isActive() {
    return active;
  }

  boolean isDone() {
    return next == count;
  }

  /** Does what can be done without waiting, and returns whether that was anything. */
  boolean advance() throws BrokenLinkException {
    int first = next;
    for (; next < count; next++) {
      OpTask task = tasks[next];
      if (task.sendQueue != null) {
        if (!task.sendQueue.sendWhole(task, flushes[next])) {
          active = false;
          return true;
        }
      } else if (task.receiveQueue == null) {
        task.runLocally(task.bytes);
      } else if (!task.receiveQueue.receiveWhole(task)) {
        active = ++idlePolls < MAX_IDLE_POLLS;
        break;
      }
    }
    return next > first;
  }
}
