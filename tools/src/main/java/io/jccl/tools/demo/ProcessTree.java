package io.jccl.tools.demo;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Runs a process so that neither it nor its children outlive a time limit, or this JVM. */
final class ProcessTree {
  private ProcessTree() {}

  /**
   * Returns whether the process exited with 0.
   *
   * @param cleanUp runs if this JVM is stopped meanwhile, as by Ctrl-C
   */
  static boolean run(ProcessBuilder builder, Duration limit, Runnable cleanUp)
      throws IOException, InterruptedException {
    Process process = builder.start();
    Thread onShutdown =
        new Thread(
            () -> {
              kill(process);
              cleanUp.run();
            });
    Runtime.getRuntime().addShutdownHook(onShutdown);
    try {
      if (!process.waitFor(limit.toMillis(), TimeUnit.MILLISECONDS)) {
        System.err.printf("jccl: stopped after %d s without a result%n", limit.toSeconds());
        return false;
      }
      return process.exitValue() == 0;
    } finally {
      kill(process);
      withdraw(onShutdown);
    }
  }

  /** The parent goes first, or it would replace its children. */
  private static void kill(Process process) {
    List<ProcessHandle> children = process.descendants().toList();
    process.destroyForcibly();
    children.forEach(ProcessHandle::destroyForcibly);
    process.onExit().join();
  }

  private static void withdraw(Thread hook) throws InterruptedException {
    try {
      Runtime.getRuntime().removeShutdownHook(hook);
    } catch (IllegalStateException shuttingDown) {
      // The hook ended the process, which is no failure to report. The JVM halts after the hook.
      Thread.currentThread().join();
    }
  }
}
