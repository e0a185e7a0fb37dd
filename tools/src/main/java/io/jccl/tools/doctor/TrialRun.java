package io.jccl.tools.doctor;

import io.jccl.Communicator;
import io.jccl.JcclException;
import io.jccl.ReduceOp;
import io.jccl.internal.launch.ThreadCluster;
import io.jccl.internal.settings.Settings;
import java.util.Map;

/**
 * Runs an all-reduce on two thread ranks: over shared memory as two processes would, and then over
 * the network as two hosts would.
 */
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

  private static String allReduce(String shmDisabled) {
    // The log and the topology dump are off, so that the trial overwrites no file of a real job.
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
    return new ThreadCluster<>(ThreadCluster.noInputs(2), options)
        .runUnwrapped((rank, none) -> checkSum(rank.communicator()))
        .get(0);
  }

  private static String checkSum(Communicator comm) {
    int[] sum = {comm.rank() + 1};
    comm.allReduce(sum, ReduceOp.SUM);
    if (sum[0] != 3) {
      throw new JcclException("1 + 2 came out as " + sum[0] + "; please report this");
    }
    return "an AllReduce is right, for " + comm.describe();
  }
}
