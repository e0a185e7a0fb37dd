package io.jccl.tools.campaign;

import io.jccl.tools.campaign.Round.Kind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.io.file.PathUtils;

/** The fault campaign that {@code .ci/faults} starts. It stops at the first broken promise. */
public final class Campaign {
  private Campaign() {}

  /** The arguments are the number of hosts, the number of faults, and the seed. */
  public static void main(String[] arguments) throws IOException, InterruptedException {
    Path logs = Files.createTempDirectory("jccl-faults");
    Hosts hosts = new Hosts(Integer.parseInt(arguments[0]), logs);
    int faults = Integer.parseInt(arguments[1]);
    List<Outcome> outcomes = new ArrayList<>();
    long start = System.nanoTime();
    for (long seed = Long.parseLong(arguments[2]); outcomes.size() < faults; seed++) {
      Round round = Round.of(seed);
      try {
        Outcome outcome = new RoundRun(round, hosts).run();
        outcome.judge();
        outcomes.add(outcome);
      } catch (AssertionError e) {
        System.out.printf("FAILED: %s%n%s%nThe logs are in %s%n", e.getMessage(), round, logs);
        System.exit(1);
      }
      if (outcomes.size() % 50 == 0) {
        System.err.println(outcomes.size() + " of " + faults);
      }
    }
    report(outcomes, (System.nanoTime() - start) / 1e9);
    PathUtils.deleteDirectory(logs);
  }

  private static void report(List<Outcome> all, double seconds) {
    String row = "%-10s %7s %12s %9s %17s %18s%n";
    System.out.printf(
        row, "fault", "struck", "in start-up", "finished", "median detection", "slowest detection");
    for (Kind kind : Kind.values()) {
      List<Outcome> outcomes = all.stream().filter(one -> one.round().kind() == kind).toList();
      double[] times =
          outcomes.stream()
              .filter(one -> !one.finished())
              .mapToDouble(Outcome::detectionSeconds)
              .sorted()
              .toArray();
      System.out.printf(
          row,
          kind,
          outcomes.size(),
          outcomes.stream().filter(one -> one.round().inStartUp()).count(),
          outcomes.size() - times.length,
          times.length == 0 ? "-" : "%.3f s".formatted(times[times.length / 2]),
          times.length == 0 ? "-" : "%.3f s".formatted(times[times.length - 1]));
    }
    long fallBacks =
        all.stream()
            .filter(one -> one.round().kind() == Kind.FULL_SHM)
            .filter(one -> one.ends().stream().anyMatch(end -> end.text().contains("Socket")))
            .count();
    System.out.printf(
        "%d faults in %.0f s, with a heartbeat timeout of %d ms. A full /dev/shm moved links to TCP %d times.%n"
            + "No hang, crash, wrong result, wrong blame or leak.%n",
        all.size(), seconds, Round.HEARTBEAT_MILLIS, fallBacks);
  }
}
