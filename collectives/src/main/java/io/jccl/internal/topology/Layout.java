package io.jccl.internal.topology;

import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Which server each rank is on. Servers are numbered in the order of their lowest ranks. */
public final class Layout {
  private final int[] serverOfRank;

  private Layout(int[] serverOfRank) {
    this.serverOfRank = serverOfRank;
  }

  /** Groups ranks by the host that each reported, given in rank order. */
  public static Layout ofHosts(List<String> hosts) {
    Map<String, Integer> numbers = new HashMap<>();
    return new Layout(
        hosts.stream()
            .mapToInt(host -> numbers.computeIfAbsent(host, h -> numbers.size()))
            .toArray());
  }

  public int ranks() {
    return serverOfRank.length;
  }

  public boolean sameServer(int rank, int other) {
    return serverOfRank[rank] == serverOfRank[other];
  }

  /** How many ranks share a rank's server, itself included. */
  public int serverSize(int rank) {
    return (int) Arrays.stream(serverOfRank).filter(server -> server == serverOfRank[rank]).count();
  }
}
