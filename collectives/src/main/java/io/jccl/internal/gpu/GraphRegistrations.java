package io.jccl.internal.gpu;

import io.jccl.internal.gpu.IpcMappings.Loan;
import io.jccl.internal.gpu.driver.Accelerator;
import java.util.HashMap;
import java.util.Map;

/** The buffers that one captured batch has registered with its peers: MCCL_GRAPH_REGISTER. */
final class GraphRegistrations {
  private record Key(IpcMappings with, long start) {}

  private final Accelerator gpu;
  private final Map<Key, Loan> loans = new HashMap<>();

  GraphRegistrations(Accelerator gpu) {
    this.gpu = gpu;
  }

  long shiftOf(IpcMappings with, long address) {
    Key key = new Key(with, gpu.startOf(address));
    return loans.computeIfAbsent(key, unseen -> with.offer(key.start())).shift();
  }

  /** When the graph is gone. */
  void retract() {
    loans.forEach((key, loan) -> key.with().retract(loan));
  }
}
