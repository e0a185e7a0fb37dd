package io.jccl.tools.replay;

import io.jccl.internal.settings.Settings;
import io.jccl.spi.Launcher;
import io.jccl.tools.common.Subcommand;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code jccl replay}: compares the ranks' traces, and times their calls again if they agree. */
@Command(
    name = "replay",
    description = {
      "Reads logs written with MCCL_DEBUG=TRACE, and reports the first call on which ranks disagree.",
      "If there is none, runs the calls again on made-up data and reports their times."
    },
    footer =
        "%nIt reads up to "
            + TraceReader.MAX_MIB
            + " MiB. It runs up to "
            + Rerun.MAX_RANKS
            + " ranks, with buffers of up to 8 GiB or half the heap.")
public final class ReplayCommand extends Subcommand implements Callable<Integer> {
  @SuppressWarnings("NullAway.Init")
  @Parameters(arity = "1..*", paramLabel = "FILE", description = "The logs of all ranks.")
  private List<Path> files;

  @Option(names = "--check", description = "Only compare the ranks; run nothing.")
  private boolean onlyCompare;

  @Option(
      names = {"-w", "--warm-ups"},
      paramLabel = "N",
      defaultValue = "1",
      description = "Untimed passes over the calls before the timed one (default: 1).")
  private int warmUps;

  @Override
  public Integer call() {
    if (warmUps < 0) {
      throw usage("-w must be 0 or more, not %s", warmUps);
    }
    try {
      List<Recording> recordings = TraceReader.read(files);
      if (!agree(recordings)) {
        return ExitCode.SOFTWARE;
      }
      if (onlyCompare) {
        recordings.forEach(recording -> out().println(recording + ": the ranks agree"));
      } else {
        run(recordings);
      }
      return ExitCode.OK;
    } catch (BadTraceException e) {
      err().println("jccl: " + e.getMessage());
      return ExitCode.USAGE;
    }
  }

  private boolean agree(List<Recording> recordings) {
    List<String> problems =
        recordings.stream()
            .flatMap(one -> Comparison.firstProblem(one).map(text -> one + ": " + text).stream())
            .toList();
    problems.forEach(out()::println);
    return problems.isEmpty();
  }

  private void run(List<Recording> recordings) {
    Settings local = Settings.resolve(Map.of(), Launcher.NONE);
    // Every recording is checked against the limits before the first one runs.
    List<Rerun> reruns = recordings.stream().map(recording -> new Rerun(recording, local)).toList();
    for (Rerun rerun : reruns) {
      out().println(rerun);
      rerun.run(warmUps).print(out());
    }
  }
}
