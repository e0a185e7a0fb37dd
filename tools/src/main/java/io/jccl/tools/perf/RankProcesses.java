package io.jccl.tools.perf;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.IntConsumer;

/**
 * Starts the other ranks of a run on this machine, each as a JVM that runs the same command.
 * Closing kills those that do not exit soon.
 */
final class RankProcesses implements AutoCloseable {
  private static final long EXIT_SECONDS = 2;

  private final List<Process> processes = new ArrayList<>();
  private final List<String> command = new ArrayList<>();

  RankProcesses(String mainClass, List<String> arguments) {
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-XX:+UseSerialGC", "-cp", System.getProperty("java.class.path")));
    System.getProperties().stringPropertyNames().stream()
        .filter(name -> name.startsWith("jccl."))
        .forEach(name -> command.add("-D" + name + "=" + System.getProperty(name)));
    command.add(mainClass);
    command.addAll(arguments);
  }

  /**
   * Starts a rank, and gives it the unique id on its standard input. {@code onExit} gets the exit
   * status, on another thread.
   */
  @SuppressWarnings("FutureReturnValueIgnored") // The callback throws nothing.
  void start(int rank, String id, Map<String, String> settings, IntConsumer onExit)
      throws IOException {
    ProcessBuilder builder = new ProcessBuilder(new ArrayList<>(command)).inheritIO();
    builder.command().addAll(List.of("--rank", Integer.toString(rank), "--join", "-"));
    builder.environment().putAll(settings);
    Process process = builder.redirectInput(ProcessBuilder.Redirect.PIPE).start();
    processes.add(process);
    process.onExit().thenAccept(ended -> onExit.accept(ended.exitValue()));
    try (OutputStream input = process.getOutputStream()) {
      input.write((id + "\n").getBytes(UTF_8));
    }
  }

  @Override
  public void close() {
    long end = System.nanoTime() + TimeUnit.SECONDS.toNanos(EXIT_SECONDS);
    try {
      for (Process process : processes) {
        process.waitFor(end - System.nanoTime(), TimeUnit.NANOSECONDS);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      processes.forEach(Process::destroyForcibly);
    }
  }
}
