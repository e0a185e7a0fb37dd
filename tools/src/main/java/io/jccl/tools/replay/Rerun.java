package io.jccl.tools.replay;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.JcclException;
import io.jccl.UniqueId;
import io.jccl.internal.settings.DebugLevel;
import io.jccl.internal.settings.Setting;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.spi.Launcher;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Makes the calls of a recording again, on loopback, with a thread for each rank. */
final class Rerun {
  static final int MOST_RANKS = 64;

  /** Buffers may be arrays, so they must leave room on the heap. */
  private static final long MOST_BYTES = Math.min(8L << 30, Runtime.getRuntime().maxMemory() / 2);

  private final Recording recording;
  private final List<Arenas> arenas;
  private final Settings local;
  private final AtomicReference<@Nullable Throwable> firstFailure = new AtomicReference<>();

  /** {@code local} has this process's settings, which beat the recorded ones. */
  Rerun(Recording recording, Settings local) {
    this.recording = recording;
    this.local = local;
    if (recording.ranks().size() > MOST_RANKS) {
      throw tooLarge(recording.ranks().size(), MOST_RANKS, "ranks");
    }
    this.arenas = recording.ranks().stream().map(rank -> new Arenas(rank.steps)).toList();
    long bytes = arenas.stream().mapToLong(Arenas::bytes).sum();
    if (bytes > MOST_BYTES) {
      throw tooLarge(bytes, MOST_BYTES, "bytes of buffers");
    }
  }

  private BadTraceException tooLarge(long found, long limit, String unit) {
    return new BadTraceException(
        "the ranks agree, but communicator %s has %s %s and at most %s can run here. %s"
            .formatted(recording.id(), found, unit, limit, "Use --check to only compare"));
  }

  /** The recorded settings that apply. */
  private Map<String, String> settings() {
    Map<String, String> settings = new TreeMap<>(recording.ranks().get(0).settings);
    long processes =
        recording.ranks().stream().map(rank -> rank.server + ":" + rank.process).distinct().count();
    if (processes > recording.layout().serverCount()) {
      // Threads would read each other's memory, which the recorded processes could not.
      settings.put(SettingsTable.P2P_DISABLE.name(), "1");
    }
    SettingsTable.all().stream()
        .filter(this::isSetHere)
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

  private boolean isSetHere(Setting<?> setting) {
    return !local.origin(setting).equals(Settings.DEFAULT_ORIGIN);
  }

  private Map<String, String> options() {
    Map<String, String> options = new HashMap<>(settings());
    options.put(SettingsTable.SOCKET_IFNAME.name(), "=lo");
    // The shell that recorded the job may still say to trace, and into the very file being read.
    options.put(SettingsTable.DEBUG_FILE.name(), "");
    if (local.get(SettingsTable.DEBUG).filter(DebugLevel.TRACE::equals).isPresent()) {
      options.put(SettingsTable.DEBUG.name(), "");
    }
    if (!isSetHere(SettingsTable.EXEC_TIMEOUT)) {
      options.put(SettingsTable.EXEC_TIMEOUT.name(), "30");
    }
    return options;
  }

  /** Returns the times of a pass that follows {@code warmUps} untimed ones. */
  Times run(int warmUps) {
    Times times = new Times();
    try (UniqueId id = UniqueId.create(options(), Launcher.NONE)) {
      List<CompletableFuture<Times>> threads =
          recording.ranks().stream()
              .map(
                  rank ->
                      CompletableFuture.supplyAsync(
                          () -> runRank(id, rank, warmUps),
                          work -> new Thread(work, "jccl-rank-" + rank.rank).start()))
              .toList();
      threads.forEach(thread -> times.addRank(thread.join()));
    }
    Throwable failure = firstFailure.get();
    if (failure instanceof RuntimeException exception) {
      throw exception;
    } else if (failure != null) {
      throw new JcclException("the replay failed: " + failure, failure);
    }
    return times;
  }

  private Times runRank(UniqueId id, RankTrace rank, int warmUps) {
    Map<String, String> options = options();
    options.put(SettingsTable.HOST_ID.name(), "server" + rank.server);
    options.put(SettingsTable.SUPERPOD_ID.name(), "superpod" + rank.superpod);
    try (Arenas memory = arenas.get(rank.rank);
        Communicator comm = Communicator.join(id.encode(), rank.rank, rank.size, options)) {
      try {
        for (int i = 0; i < warmUps; i++) {
          pass(comm, rank.steps, memory);
        }
        comm.barrier();
        return pass(comm, rank.steps, memory);
      } catch (RuntimeException | Error e) {
        firstFailure.compareAndSet(null, e);
        comm.abort(e);
      }
    } catch (RuntimeException | Error e) {
      firstFailure.compareAndSet(null, e);
      id.close();
    }
    return new Times();
  }

  static Times pass(Communicator comm, List<Step> steps, Arenas memory) {
    long[] nanos = new long[steps.size()];
    for (int i = 0; i < nanos.length; i++) {
      Step step = steps.get(i);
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
        throw new BadTraceException(step.calls().get(0).place(), String.valueOf(e.getMessage()));
      }
      nanos[i] = System.nanoTime() - start;
    }
    return Times.of(steps, nanos);
  }

  private static void make(Communicator comm, Step step, List<List<Buffer>> buffers) {
    for (int i = 0; i < buffers.size(); i++) {
      step.calls().get(i).call().make(comm, buffers.get(i));
    }
  }
}
