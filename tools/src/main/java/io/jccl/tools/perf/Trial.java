package io.jccl.tools.perf;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.Gpu;
import io.jccl.ReduceOp;
import io.jccl.internal.gpu.driver.GpuBackend;
import io.jccl.tools.perf.Sweep.Case;
import io.jccl.tools.perf.Workload.Origin;
import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** One rank's part in checking and timing one case, out of place or in place. */
final class Trial {
  private static final CompilationMXBean JIT = ManagementFactory.getCompilationMXBean();

  /** Time enough for code that is still to be compiled to ask for it. */
  private static final long SLICE_NANOS = 50_000_000;

  private static final long MOST_WARMING_NANOS = 5_000_000_000L;

  /** Summed or averaged over the ranks. */
  record Result(double micros, long wrong, List<String> algorithms) {}

  private final Communicator comm;
  private final Sweep sweep;
  private final Case measured;
  private final TestData data;
  private final Buffer input;
  private final Buffer output;
  private final Runnable call;
  private final Runnable finish;

  Trial(Communicator comm, Sweep sweep, Case measured, TestData data, Buffer input, Buffer output) {
    this.comm = comm;
    this.sweep = sweep;
    this.measured = measured;
    this.data = data;
    this.input = input;
    this.output = output;
    Runnable bound = sweep.workload.bind(comm, input, output, measured.op(), measured.root());
    if (sweep.memory == MemoryKind.DEVICE && sweep.blocking == 0) {
      Gpu gpu = comm.gpu();
      long stream = GpuBackend.current().gpu(gpu.index()).threadStream();
      this.call = () -> gpu.enqueue(stream, bound);
      this.finish = () -> gpu.synchronize(stream);
    } else {
      this.call = bound;
      this.finish = () -> {};
    }
  }

  Result run() {
    long wrong = 0;
    for (int i = 0; i < sweep.checkedCalls; i++) {
      wrong += check();
    }
    batch(sweep.warmUpCalls);
    int calls = sweep.callsPerBatch(measured.bytes());
    double[] micros = new double[sweep.batches];
    if (sweep.cold) {
      time(calls, micros);
    } else {
      timeOnceCompiled(calls, micros);
    }
    List<String> algorithms =
        sweep.workload == Workload.SENDRECV ? List.of() : comm.lastAlgorithms();
    Arrays.sort(micros);
    double[] totals = {micros[micros.length / 2], (double) wrong};
    comm.allReduce(totals, ReduceOp.SUM);
    return new Result(totals[0] / comm.size(), (long) totals[1], algorithms);
  }

  private long check() {
    data.spoil(output);
    batch(1);
    long wrong = 0;
    for (int part = 0; part < sweep.workload.output.parts(comm.size()); part++) {
      Origin origin = sweep.workload.originOf(part, comm.rank(), comm.size(), measured.root());
      if (origin != null) {
        wrong += data.countWrong(output.slice(part * measured.count(), measured.count()), origin);
      }
    }
    return wrong;
  }

  /**
   * Times the batches again and again, until no rank's compiler has had work meanwhile. A compiler
   * takes a core, and two ranks that are left to share one are ten times as slow.
   */
  private void timeOnceCompiled(int calls, double[] micros) {
    long start = System.nanoTime();
    boolean again = true;
    while (again) {
      long compiled = JIT.getTotalCompilationTime();
      long slice = System.nanoTime();
      do {
        time(calls, micros);
      } while (onAnyRank(System.nanoTime() - slice < SLICE_NANOS));
      // The ranks may be keeping all cores busy, so the compiler is lent this one.
      while (Compilers.areAtWork() && System.nanoTime() - start < MOST_WARMING_NANOS) {
        LockSupport.parkNanos(5_000_000);
      }
      boolean settled = compiled == JIT.getTotalCompilationTime();
      again = onAnyRank(!settled && System.nanoTime() - start < MOST_WARMING_NANOS);
    }
  }

  private boolean onAnyRank(boolean condition) {
    int[] any = {condition ? 1 : 0};
    comm.allReduce(any, ReduceOp.MAX);
    return any[0] > 0;
  }

  private void time(int calls, double[] micros) {
    for (int i = 0; i < micros.length; i++) {
      micros[i] = batch(calls) / 1e3 / calls;
    }
  }

  /** Returns the nanoseconds that the calls took. */
  private long batch(int calls) {
    data.fill(input, comm.rank());
    comm.barrier();

    long start = System.nanoTime();
    for (int i = 0; i < calls; i++) {
      call.run();
    }
    finish.run();
    return System.nanoTime() - start;
  }
}
