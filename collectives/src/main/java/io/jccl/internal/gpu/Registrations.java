package io.jccl.internal.gpu;

import io.jccl.internal.device.Accelerator;
import io.jccl.internal.gpu.Loans.Loan;
import java.util.HashMap;
import java.util.Map;

/** The buffers that one captured batch has registered with its peers: MCCL_GRAPH_REGISTER. */
final class Registrations {
  private record Key(Loans with, long start) {}

  private final Accelerator gpu;
  private final Map<Key, Loan> loans = new HashMap<>();

  Registrations(Accelerator gpu) {
    this.gpu = gpu;
  }

  long shiftOf(Loans with, long address) {
    Key key = new Key(with, gpu.startOf(address));
    return loans.computeIfAbsent(key, unseen -> with.offer(key.start())).shift();
  }

  /** When the graph is gone. */
  void retract() {
    loans.forEach((key, loan) -> key.with().retract(loan));
  }
}
