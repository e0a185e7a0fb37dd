package io.jccl.transports;

import java.util.HashMap;
import java.util.Map;

/** Makes threads of one JVM take each of the transports. */
public enum ForcedTransport {
  P2P("P2P", Map.of()),
  SHM("SHM", Map.of("MCCL_P2P_DISABLE", "1")),
  SOCKET("Socket", Map.of("MCCL_P2P_DISABLE", "1", "MCCL_SHM_DISABLE", "1"));

  public final String reportedName;
  private final Map<String, String> options;

  ForcedTransport(String reportedName, Map<String, String> options) {
    this.reportedName = reportedName;
    this.options = options;
  }

  public Map<String, String> options(String... namesAndValues) {
    Map<String, String> all = new HashMap<>(options);
    for (int i = 0; i < namesAndValues.length; i += 2) {
      all.put(namesAndValues[i], namesAndValues[i + 1]);
    }
    return all;
  }
}
