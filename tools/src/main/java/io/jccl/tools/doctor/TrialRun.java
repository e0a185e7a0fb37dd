package io.jccl.tools.doctor;

import io.jccl.Communicator;
import io.jccl.JcclException;
import io.jccl.ReduceOp;
import io.jccl.UniqueId;
import io.jccl.internal.settings.Settings;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** Two threads reduce a number as two processes would, and then as two hosts. */
final class TrialRun {
  private TrialRun() {}

  static void run(Settings settings, Findings findings) {
    if (findings.hasProblems()) {
      findings.fact("left out until the problems above are fixed");
      return;
    }
    findings.fact("on one host: " + allReduce("0"));
    findings.fact("as between hosts: " + allReduce("1"));
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Rank 0 fails if rank 1 does, and says why.
  private static String allReduce(String shmDisabled) {
    // It must not overwrite the files of a job.
    Map<String, String> options =
        Map.of(
            "MCCL_P2P_DISABLE",
            "1",
            "MCCL_SHM_DISABLE",
            shmDisabled,
            "HCCL_DETERMINISTIC",
            "true",
            "MCCL_DEBUG",
            "",
            "MCCL_TOPO_DUMP_FILE",
            "",
            "HCCL_CONNECT_TIMEOUT",
            "20");
    try (UniqueId id = UniqueId.create()) {
      CompletableFuture.runAsync(() -> asRank(1, id, options), work -> new Thread(work).start());
      return asRank(0, id, options);
    }
  }

  private static String asRank(int rank, UniqueId id, Map<String, String> options) {
    try (Communicator comm = Communicator.join(id.encode(), rank, 2, options)) {
      int[] sum = {rank + 1};
      comm.allReduce(sum, ReduceOp.SUM);
      if (sum[0] != 3) {
        throw new JcclException("1 + 2 came out as " + sum[0] + "; please report this");
      }
      return "an AllReduce is right, for " + comm.describe();
    }
  }
}
