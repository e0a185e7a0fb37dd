package io.jccl.internal.topology;

import java.util.List;
import java.util.stream.IntStream;

/**
 * Which NIC carries each channel of each link. A <em>rail</em> is the NICs at one position in the
 * ranks' lists of interfaces. The choice follows from what all ranks know, so each end of a link
 * can tell the other's. Immutable.
 */
public final class Rails {
  private static final int NEVER_CROSS = 0;
  private static final int OWN_NICS = 1;

  private final List<Location> locations;
  private final int crossNic;
  private final int[] indexInServer;
  private final int count;

  /**
   * @param locations of all ranks, in rank order
   * @param crossNic the value of {@code MCCL_CROSS_NIC}
   */
  public Rails(Layout layout, List<Location> locations, int crossNic) {
    this.locations = List.copyOf(locations);
    this.crossNic = crossNic;
    indexInServer = new int[layout.ranks()];
    for (List<Integer> server : layout.servers()) {
      for (int index = 0; index < server.size(); index++) {
        indexInServer[server.get(index)] = index;
      }
    }
    int fewest = locations.stream().mapToInt(one -> useful(one.nics(), 0).size()).min().orElse(1);
    count = Math.max(1, fewest);
  }

  /** How many NICs every rank can usefully spread its channels over. At least 1. */
  public int count() {
    return count;
  }

  /** The index of the NIC that {@code rank} uses for a channel of its link to {@code peer}. */
  public int nicOf(int rank, int peer, int channel) {
    List<Integer> nics = crosses(rank, peer) ? ownNics(rank) : sharedRails(rank, peer);
    return nics.isEmpty() ? 0 : nics.get(channel % nics.size());
  }

  private boolean crosses(int rank, int peer) {
    if (crossNic == NEVER_CROSS || crossNic == OWN_NICS) {
      return crossNic == OWN_NICS;
    }
    List<Integer> rails = sharedRails(rank, peer);
    return bandwidth(rank, ownNics(rank), peer, ownNics(peer))
        > bandwidth(rank, rails, peer, rails);
  }

  /** Returns the total GB/s of a link's channels when its two ends use these NICs. */
  private double bandwidth(int rank, List<Integer> nics, int peer, List<Integer> peerNics) {
    return IntStream.range(0, Math.min(count, Math.min(nics.size(), peerNics.size())))
        .mapToObj(channel -> path(rank, nics.get(channel), peer, peerNics.get(channel)))
        .mapToDouble(DevicePath::gigabytesPerSecond)
        .sum();
  }

  private List<Integer> ownNics(int rank) {
    return useful(locations.get(rank).nics(), indexInServer[rank]);
  }

  /**
   * Returns the rails that are worth using between two ranks, best first. A rail is as fast as its
   * slower end, and the position of the lower rank in its server breaks ties.
   */
  private List<Integer> sharedRails(int rank, int peer) {
    int rails = Math.min(locations.get(rank).nics().size(), locations.get(peer).nics().size());
    return useful(
        IntStream.range(0, rails).mapToObj(rail -> path(rank, rail, peer, rail)).toList(),
        indexInServer[Math.min(rank, peer)]);
  }

  private DevicePath path(int rank, int nic, int peer, int peerNic) {
    return locations.get(rank).nics().get(nic).then(locations.get(peer).nics().get(peerNic));
  }

  /**
   * Returns the NICs that are worth using, best first. Channels carry equal parts of the data, so a
   * second NIC with half the bandwidth or less would gain nothing.
   */
  private static List<Integer> useful(List<DevicePath> paths, int rotation) {
    double widest = paths.stream().mapToDouble(DevicePath::gigabytesPerSecond).max().orElse(0);
    return DevicePath.ranking(paths, rotation).stream()
        .filter(nic -> paths.get(nic).gigabytesPerSecond() > widest / 2)
        .toList();
  }
}
