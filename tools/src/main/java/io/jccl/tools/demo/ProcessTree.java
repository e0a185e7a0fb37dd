package io.jccl.tools.demo;

import java.io.IOException;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Runs a process so that neither it nor its children outlive a time limit, or this JVM. */
final class ProcessTree {
  private static final Duration POLL_INTERVAL = Duration.ofMillis(100);
  private static final Duration KILL_LIMIT = Duration.ofSeconds(10);

  private final Process process;

  /** Descendants are recorded while the process runs, since one that has exited reports none. */
  private final Set<ProcessHandle> descendants = ConcurrentHashMap.newKeySet();

  private ProcessTree(Process process) {
    this.process = process;
  }

  /**
   * Returns the process's exit status, or 1 after the limit, once its descendants have ended too.
   *
   * @param cleanUp runs if this JVM is stopped meanwhile, as by Ctrl-C
   */
  static int run(ProcessBuilder builder, Duration limit, Runnable cleanUp)
      throws IOException, InterruptedException {
    ProcessTree tree = new ProcessTree(builder.start());
    Thread onShutdown =
        new Thread(
            () -> {
              tree.kill();
              cleanUp.run();
            });
    Runtime.getRuntime().addShutdownHook(onShutdown);
    try {
      if (!tree.awaitExit(limit)) {
        System.err.printf("jccl: stopped after %d s without a result%n", limit.toSeconds());
        return 1;
      }
      return tree.process.exitValue();
    } finally {
      tree.kill();
      removeHook(onShutdown);
    }
  }

  private boolean awaitExit(Duration limit) throws InterruptedException {
    long deadline = System.nanoTime() + limit.toNanos();
    do {
      noteDescendants();
      if (process.waitFor(POLL_INTERVAL.toMillis(), TimeUnit.MILLISECONDS)) {
        return true;
      }
    } while (System.nanoTime() - deadline < 0);
    return false;
  }

  private void noteDescendants() {
    if (process.isAlive()) {
      process.descendants().forEach(descendants::add);
    }
  }

  /** Kills the parent first, since it would start new children in the place of killed ones. */
  private void kill() {
    noteDescendants();
    process.destroyForcibly().onExit().join();
    descendants.forEach(ProcessHandle::destroyForcibly);
    long deadline = System.nanoTime() + KILL_LIMIT.toNanos();
    while (descendants.stream().anyMatch(ProcessTree::isRunning)
        && System.nanoTime() - deadline < 0) {
      LockSupport.parkNanos(POLL_INTERVAL.toNanos());
    }
  }

  /** A zombie process counts as alive until it is reaped, which a container may never do. */
  private static boolean isRunning(ProcessHandle handle) {
    return handle.isAlive() && handle.info().command().isPresent();
  }

  private static void removeHook(Thread hook) throws InterruptedException {
    try {
      Runtime.getRuntime().removeShutdownHook(hook);
    } catch (IllegalStateException shuttingDown) {
      // This JVM is shutting down, and its hook has killed the child process. This thread blocks
      // until the JVM halts, so that it does not report that kill as a failure.
      Thread.currentThread().join();
    }
  }
}
