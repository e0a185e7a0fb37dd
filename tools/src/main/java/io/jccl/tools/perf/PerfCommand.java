package io.jccl.tools.perf;

import static java.util.Objects.requireNonNull;

import io.jccl.Communicator;
import io.jccl.JcclException;
import io.jccl.UniqueId;
import io.jccl.internal.gpu.driver.GpuBackend;
import io.jccl.internal.launch.ThreadCluster;
import io.jccl.internal.settings.BadSettingException;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.topology.Layout;
import io.jccl.spi.Launcher;
import io.jccl.tools.common.RanksOption;
import io.jccl.tools.common.Subcommand;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ArgGroup;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * {@code jccl perf}: starts the ranks and measures each case of a {@link Sweep}. This process is
 * rank 0, or the rank that {@code --rank} names, or all ranks with {@code --threads}.
 */
@Command(
    name = "perf",
    sortOptions = false,
    description = "Times an operator and checks its results, with the flags of nccl-tests.")
public final class PerfCommand extends Subcommand implements Callable<Integer> {
  private static final int MAX_LOCAL_RANKS = 256;

  @SuppressWarnings("NullAway.Init") // Set by picocli.
  @ArgGroup(multiplicity = "1")
  private RanksOption placement;

  private int ranks;

  /**
   * Rank r takes GPU r modulo this count. It is 0 for host memory, and if JCCL_GPU chooses the GPU.
   */
  private int gpuCount;

  @Option(names = "--threads", description = "A thread per rank, instead of a process.")
  private boolean threads;

  @Option(names = "--rank", paramLabel = "R", description = "Runs only this rank; needs --join.")
  private @Nullable Integer onlyRank;

  @Option(
      names = "--join",
      paramLabel = "FILE",
      description =
          "Rank 0 writes the run's id here. The others wait for the file or a copy; - is standard input.")
  private @Nullable Path idFile;

  @Mixin private Sweep sweep = new Sweep();

  @Option(
      names = {"-J", "--json"},
      paramLabel = "FILE",
      description = "Also writes the figures as JSON.")
  private @Nullable Path jsonFile;

  @Override
  public Integer call() throws IOException, InterruptedException {
    checkUsage();
    Settings settings = Settings.resolve(Map.of(), Launcher.NONE);
    if (sweep.memory == BufferMemory.DEVICE) {
      Optional<Integer> given = settings.get(SettingsTable.GPU);
      // This throws before any other rank starts, if there is no such GPU.
      GpuBackend.current().gpu(given.orElse(0));
      gpuCount = given.isPresent() ? 0 : GpuBackend.current().gpus().size();
    }
    if (onlyRank == null || idFile == null) {
      return runAllRanks(settings);
    }
    if (onlyRank > 0) {
      return runRank(joinThrough(idFile, onlyRank, settings));
    }
    try (UniqueId id = UniqueId.create()) {
      IdFile.write(idFile, id.encode());
      try {
        return runRank(join(id.encode(), 0, Map.of()));
      } finally {
        Files.deleteIfExists(idFile);
      }
    }
  }

  private void checkUsage() {
    ranks = placement.layout(this).ranks();
    require((onlyRank == null) == (idFile == null), "--rank and --join go together");
    if (onlyRank == null) {
      require(ranks <= MAX_LOCAL_RANKS, "one machine runs at most " + MAX_LOCAL_RANKS + " ranks");
    } else {
      require(!threads, "--threads runs all ranks, so it does not go with --rank");
      require(onlyRank >= 0 && onlyRank < ranks, "--rank must be from 0 to " + (ranks - 1));
      require(
          onlyRank > 0 || !IdFile.STANDARD_INPUT.equals(idFile), "rank 0 needs a file to --join");
    }
    try {
      sweep.cases(ranks);
    } catch (IllegalArgumentException e) {
      throw usage("%s", e.getMessage());
    }
  }

  private void require(boolean condition, String otherwise) {
    if (!condition) {
      throw usage("%s", otherwise);
    }
  }

  private int runAllRanks(Settings settings) throws IOException {
    Map<String, String> options = new HashMap<>();
    if (settings.get(SettingsTable.SOCKET_IFNAME).isEmpty()) {
      options.put(SettingsTable.SOCKET_IFNAME.name(), "=lo");
    }
    return threads ? runThreads(options) : runProcesses(options);
  }

  private int runThreads(Map<String, String> options) throws IOException {
    List<PerfReport> reports =
        new ThreadCluster<>(
                ThreadCluster.noInputs(ranks), options, rank -> optionsOf(rank, options))
            .runUnwrapped((rank, none) -> measure(rank.communicator()));
    return finish(reports.get(0), 0);
  }

  private int runProcesses(Map<String, String> options) throws IOException {
    // A rank that exits before it has joined is noticed only by its parent, which is this process.
    // Closing the unique id then fails the ranks that are waiting for it.
    AtomicReference<@Nullable String> firstLoss = new AtomicReference<>();
    var arguments = spec.root().commandLine().getParseResult().originalArgs();
    try (UniqueId id = UniqueId.create(options, Launcher.NONE);
        var processes =
            new RankProcesses(spec.root().userObject().getClass().getName(), arguments)) {
      for (int rank = 1; rank < ranks; rank++) {
        String name = "rank " + rank;
        processes.start(
            rank,
            id.encode(),
            options,
            status -> {
              if (status != 0) {
                firstLoss.compareAndSet(null, name + " exited with status " + status);
                id.close();
              }
            });
      }
      try {
        return runRank(join(id.encode(), 0, options));
      } catch (JcclException e) {
        String loss = firstLoss.get();
        throw loss == null ? e : new JcclException(e.getMessage() + " (" + loss + ")", e);
      }
    }
  }

  private Communicator joinThrough(Path file, int rank, Settings settings)
      throws IOException, InterruptedException {
    String id = IdFile.await(file, settings.get(SettingsTable.CONNECT_TIMEOUT));
    try {
      return join(id, rank, Map.of());
    } catch (BadSettingException e) {
      throw e;
    } catch (IllegalArgumentException e) {
      throw usage("cannot --join %s: %s", Settings.quote(file.toString()), e.getMessage());
    }
  }

  private Communicator join(String id, int rank, Map<String, String> options) {
    return Communicator.join(id, rank, ranks, optionsOf(rank, options));
  }

  private int runRank(Communicator joined) throws IOException {
    int rank = joined.rank();
    var report = new AtomicReference<PerfReport>();
    joined.runAndClose(comm -> report.set(measure(comm)));
    return finish(requireNonNull(report.get()), rank);
  }

  /** Every rank gets the same figures, and only rank 0 prints them. */
  private PerfReport measure(Communicator comm) {
    PrintWriter out = comm.rank() == 0 ? out() : new PrintWriter(Writer.nullWriter());
    var report = new PerfReport(sweep, ranks, out);
    report.begin();
    for (Sweep.Case measured : sweep.cases(ranks)) {
      Trial.measure(comm, sweep, measured, report);
    }
    report.end(comm.describe());
    return report;
  }

  /** Writes the JSON file if one is wanted, and returns the exit status. */
  private int finish(PerfReport report, int rank) throws IOException {
    if (rank == 0 && jsonFile != null) {
      report.writeJson(jsonFile);
    }
    return report.wrong() == 0 ? ExitCode.OK : ExitCode.SOFTWARE;
  }

  private Map<String, String> optionsOf(int rank, Map<String, String> options) {
    Map<String, String> placed = new HashMap<>(options);
    if (placement.namesServers()) {
      placed.putAll(placeIn(placement.layout(this), rank));
    }
    if (gpuCount > 0) {
      placed.put(SettingsTable.GPU.name(), String.valueOf(rank % gpuCount));
    }
    return placed;
  }

  /**
   * Returns the settings that put a rank on its server of a layout, whatever machine it runs on.
   */
  static Map<String, String> placeIn(Layout layout, int rank) {
    return Map.of(
        SettingsTable.HOST_ID.name(), "server" + layout.serverOf(rank),
        SettingsTable.SUPERPOD_ID.name(), "superpod" + layout.superpodOf(rank));
  }
}
