package io.jccl.tools.campaign;

import com.google.gson.Gson;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.BlockingQueue;

/** A network namespace, and the {@link Worker} in it as the campaign sees it. */
final class Host {
  private static final Gson JSON = new Gson();

  record Heard(Host host, WorkerEvent event) {}

  final int number;
  boolean idle;

  private final Process process;
  private final PrintWriter orders;

  Host(int number, Path logs, BlockingQueue<Heard> events) throws IOException {
    this.number = number;
    var builder =
        new ProcessBuilder(
            "ip",
            "netns",
            "exec",
            "host" + number,
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-XX:-UsePerfData",
            "-Xmx256m",
            "-XX:+DisplayVMOutputToStderr",
            "-XX:ErrorFile=" + logs.resolve("crash-%p.log"),
            "-cp",
            System.getProperty("java.class.path"),
            Worker.class.getName());
    builder.redirectError(
        ProcessBuilder.Redirect.appendTo(logs.resolve("host" + number + ".log").toFile()));
    process = builder.start();
    orders = new PrintWriter(process.outputWriter(), true);
    Thread reader = new Thread(() -> forward(events));
    reader.setDaemon(true);
    reader.start();
  }

  /** A kill may cut the last line short. */
  private void forward(BlockingQueue<Heard> events) {
    try {
      process
          .inputReader()
          .lines()
          .filter(line -> line.startsWith("{") && line.endsWith("\"}"))
          .forEach(line -> events.add(new Heard(this, JSON.fromJson(line, WorkerEvent.class))));
    } finally {
      int status = process.onExit().join().exitValue();
      events.add(new Heard(this, WorkerEvent.of(WorkerEvent.Type.EXITED, -1, "status " + status)));
    }
  }

  String address() {
    return "10.77." + number + ".2";
  }

  void order(String line) {
    orders.println(line);
  }

  void kill() {
    process.toHandle().destroyForcibly();
  }

  void signal(String name) {
    run("sh", "-c", "kill -" + name + " " + process.pid());
  }

  static void run(String... command) {
    try {
      if (new ProcessBuilder(command).inheritIO().start().onExit().join().exitValue() != 0) {
        throw new IOException(List.of(command) + " failed");
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
