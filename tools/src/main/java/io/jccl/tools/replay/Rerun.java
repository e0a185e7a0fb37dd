package io.jccl.tools.replay;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.internal.launch.ThreadCluster;
import io.jccl.internal.settings.DebugLevel;
import io.jccl.internal.settings.Setting;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Makes the calls of a recording again, on loopback, with a thread for each rank. */
final class Rerun {
  static final int MAX_RANKS = 64;

  /** Buffers may be arrays, so they must leave room on the heap. */
  private static final long MAX_BYTES = Math.min(8L << 30, Runtime.getRuntime().maxMemory() / 2);

  private final Recording recording;
  private final List<ReplayBuffers> buffers;
  private final Settings local;

  /** {@code local} has this process's settings, which override the recorded ones. */
  Rerun(Recording recording, Settings local) {
    this.recording = recording;
    this.local = local;
    if (recording.ranks().size() > MAX_RANKS) {
      throw tooLarge(recording.ranks().size(), MAX_RANKS, "ranks");
    }
    this.buffers = recording.ranks().stream().map(rank -> new ReplayBuffers(rank.steps)).toList();
    long bytes = buffers.stream().mapToLong(ReplayBuffers::bytes).sum();
    if (bytes > MAX_BYTES) {
      throw tooLarge(bytes, MAX_BYTES, "bytes of buffers");
    }
  }

  private BadTraceException tooLarge(long found, long limit, String unit) {
    return new BadTraceException(
        "the ranks agree, but communicator %s has %s %s and at most %s can run here. %s"
            .formatted(recording.id(), found, unit, limit, "Use --check to only compare"));
  }

  /** Returns the recorded settings, less those that this process sets itself. */
  private Map<String, String> settings() {
    Map<String, String> settings = new TreeMap<>(recording.ranks().get(0).settings);
    long processes =
        recording.ranks().stream().map(rank -> rank.server + ":" + rank.process).distinct().count();
    if (processes > recording.layout().serverCount()) {
      // The recorded job had several processes on a server. Here all ranks are threads, which with
      // P2P would read each other's memory directly, as those processes could not.
      settings.put(SettingsTable.P2P_DISABLE.name(), "1");
    }
    SettingsTable.all().stream()
        .filter(local::hidesLowerSources)
        .map(Setting::name)
        .forEach(settings::remove);
    return settings;
  }

  @Override
  public String toString() {
    StringBuilder heading = new StringBuilder(recording.toString());
    settings().forEach((name, text) -> heading.append(", ").append(name).append('=').append(text));
    return heading.toString();
  }

  private Map<String, String> options() {
    Map<String, String> options = new HashMap<>(settings());
    options.put(SettingsTable.SOCKET_IFNAME.name(), "=lo");
    // The environment may still turn tracing on, into the very file that is being replayed.
    options.put(SettingsTable.DEBUG_FILE.name(), "");
    if (local.get(SettingsTable.DEBUG).filter(DebugLevel.TRACE::equals).isPresent()) {
      options.put(SettingsTable.DEBUG.name(), "");
    }
    if (!local.isGiven(SettingsTable.EXEC_TIMEOUT)) {
      options.put(SettingsTable.EXEC_TIMEOUT.name(), "30");
    }
    return options;
  }

  /** Runs all steps {@code warmUps} times untimed, and returns the times of one more run. */
  Times run(int warmUps) {
    Times times = new Times();
    new ThreadCluster<>(ThreadCluster.noInputs(buffers.size()), options(), this::optionsOf)
        .runUnwrapped((rank, none) -> runRank(rank.communicator(), warmUps))
        .forEach(times::addRank);
    return times;
  }

  private Map<String, String> optionsOf(int rank) {
    RankTrace trace = recording.ranks().get(rank);
    Map<String, String> options = options();
    options.put(SettingsTable.HOST_ID.name(), "server" + trace.server);
    options.put(SettingsTable.SUPERPOD_ID.name(), "superpod" + trace.superpod);
    return options;
  }

  private Times runRank(Communicator comm, int warmUps) {
    List<ReplayStep> steps = recording.ranks().get(comm.rank()).steps;
    try (ReplayBuffers memory = buffers.get(comm.rank())) {
      for (int i = 0; i < warmUps; i++) {
        runSteps(comm, steps, memory);
      }
      comm.barrier();
      return runSteps(comm, steps, memory);
    }
  }

  static Times runSteps(Communicator comm, List<ReplayStep> steps, ReplayBuffers memory) {
    long[] nanos = new long[steps.size()];
    for (int i = 0; i < nanos.length; i++) {
      ReplayStep step = steps.get(i);
      List<List<Buffer>> buffers = memory.buffersFor(step);
      Runnable calls = () -> make(comm, step, buffers);
      long start = System.nanoTime();
      try {
        switch (step.form()) {
          case SINGLE -> calls.run();
          case GROUP -> comm.group(calls);
          // Later calls would wait for these anyway, and there is no work to overlap them with.
          case ASYNC -> comm.async(calls).await();
        }
      } catch (IllegalArgumentException e) {
        throw new BadTraceException(step.calls().get(0).line(), String.valueOf(e.getMessage()));
      }
      nanos[i] = System.nanoTime() - start;
    }
    return Times.of(steps, nanos);
  }

  private static void make(Communicator comm, ReplayStep step, List<List<Buffer>> buffers) {
    for (int i = 0; i < buffers.size(); i++) {
      step.calls().get(i).call().make(comm, buffers.get(i));
    }
  }
}
