package io.jccl.internal.gpu;

import io.jccl.internal.gpu.IpcMappings.Mapping;
import io.jccl.internal.gpu.driver.Accelerator;
import java.util.HashMap;
import java.util.Map;

/**
 * The buffers that one batch in a CUDA graph lets its peers read in place, which {@code
 * MCCL_GRAPH_REGISTER} turns on. They stay mapped in the peers for as long as the graph exists.
 */
final class GraphRegistrations {
  private record Key(IpcMappings ofPeer, long start) {}

  private final Accelerator gpu;
  private final Map<Key, Mapping> mappings = new HashMap<>();

  GraphRegistrations(Accelerator gpu) {
    this.gpu = gpu;
  }

  /**
   * Maps the allocation around an address into a peer, once, and returns what to add to an address
   * here to get the peer's.
   */
  long shiftOf(IpcMappings ofPeer, long address) {
    Key key = new Key(ofPeer, gpu.startOf(address));
    return mappings.computeIfAbsent(key, unseen -> ofPeer.offer(key.start())).shift();
  }

  /** Ends all mappings, once the graph is gone. */
  void retract() {
    mappings.forEach((key, mapping) -> key.ofPeer().retract(mapping));
  }
}
