package io.jccl.tools.perf;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.tools.perf.Sweep.Case;
import io.jccl.tools.perf.Trial.Result;

/** One rank's way through a sweep. */
final class RankRun {
  private final Communicator comm;
  private final Sweep sweep;

  RankRun(Communicator comm, Sweep sweep) {
    this.comm = comm;
    this.sweep = sweep;
  }

  /** Every rank gets the same figures, so any may hold the report that is shown. */
  void run(Report report) {
    try {
      for (Case measured : sweep.cases(comm.size())) {
        measure(measured, report);
      }
    } catch (RuntimeException | Error e) {
      comm.abort(e);
      throw e;
    }
  }

  private void measure(Case measured, Report report) {
    Workload workload = sweep.workload;
    TestData data = new TestData(measured.type(), measured.op(), comm.size());
    long inputCount = measured.count() * workload.input.parts(comm.size());
    long outputCount = measured.count() * workload.output.parts(comm.size());
    try (Buffer input = sweep.memory.allocate(comm, measured.type(), inputCount);
        Buffer output = sweep.memory.allocate(comm, measured.type(), outputCount)) {
      Result outOfPlace = new Trial(comm, sweep, measured, data, input, output).run();
      Buffer whole = inputCount >= outputCount ? input : output;
      Buffer inPlaceInput = ownPart(whole, inputCount);
      Buffer inPlaceOutput = ownPart(whole, outputCount);
      Result inPlace =
          workload.runsInPlace()
              ? new Trial(comm, sweep, measured, data, inPlaceInput, inPlaceOutput).run()
              : null;
      report.add(measured, outOfPlace, inPlace);
    }
  }

  private Buffer ownPart(Buffer whole, long count) {
    return count == whole.count() ? whole : whole.slice(comm.rank() * count, count);
  }
}
