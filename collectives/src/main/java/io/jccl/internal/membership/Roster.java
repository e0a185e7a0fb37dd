package io.jccl.internal.membership;

import io.jccl.internal.bootstrap.Member;
import io.jccl.internal.engine.LinkIds;
import io.jccl.internal.gpu.driver.GpuInfo;
import io.jccl.internal.settings.BufferBudget;
import io.jccl.internal.settings.Setting;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.topology.Layout;
import io.jccl.internal.topology.Location;
import io.jccl.internal.topology.Rails;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;

/**
 * The ranks of a communicator, and what follows from where they are: their layout, the NIC that
 * carries each channel, and the sizes of their links' buffers.
 */
public final class Roster {
  /** This budget is half of the /dev/shm that a container has by default. */
  private static final long MACHINE_BUFFER_BUDGET_BYTES = 32 << 20;

  private static final long MIN_BUFFER_BYTES = 16 << 10;

  /**
   * A link's buffer, which collectives reuse all the time, stays in the L2 cache up to this size.
   */
  private static final long CACHED_BUFFER_BYTES = 512 << 10;

  private final List<Member> members;
  private final List<Location> locations;
  private final Layout layout;

  private final Rails rails;
  private final Rails adapterRails;
  private final boolean allHaveAdapters;

  Roster(List<Member> members, Settings settings) {
    locations = members.stream().map(Member::location).map(Location::decode).toList();
    this.members = members;
    this.layout =
        Layout.of(
            members.stream().map(Member::host).toList(),
            members.stream().map(Member::superpod).toList(),
            locations.stream().mapToInt(Location::nearness).toArray());
    int crossNic = settings.get(SettingsTable.CROSS_NIC);
    this.rails = new Rails(layout, locations, crossNic);
    this.adapterRails =
        new Rails(layout, locations.stream().map(Location::onAdapters).toList(), crossNic);
    this.allHaveAdapters = locations.stream().allMatch(Location::hasAdapters);
  }

  public Layout layout() {
    return layout;
  }

  Rails rails() {
    return rails;
  }

  Rails adapterRails() {
    return adapterRails;
  }

  /** How many channels between servers can each have a NIC of their own. */
  public int railCount() {
    return (allHaveAdapters ? adapterRails : rails).count();
  }

  public int size() {
    return members.size();
  }

  public Optional<GpuInfo> gpuOf(int rank) {
    return locations.get(rank).gpu();
  }

  public BitSet ranksWithoutGpu() {
    BitSet without = new BitSet();
    for (int rank = 0; rank < size(); rank++) {
      without.set(rank, gpuOf(rank).isEmpty());
    }
    return without;
  }

  public String hostOf(int rank) {
    return members.get(rank).host();
  }

  public boolean sameProcess(int rank, int other) {
    return layout.sameServer(rank, other)
        && members.get(rank).process().equals(members.get(other).process());
  }

  /**
   * Returns how many ranks share each core of this machine. The rank must be one of this process,
   * whose count of cores is used.
   */
  public double ranksPerCore(int ownRank) {
    return (double) ranksOnMachineOf(ownRank) / Runtime.getRuntime().availableProcessors();
  }

  private int ranksOnMachineOf(int rank) {
    String machine = members.get(rank).machine();
    return (int) members.stream().filter(member -> member.machine().equals(machine)).count();
  }

  /**
   * Returns the size of a link's buffer, which is equal at both ends. Unless a setting gives the
   * size, it shrinks until one buffer for each ordered pair of ranks on a machine fits the budget.
   * Only a pair's link with id 0 gets that full size. A link with any other id gets a quarter of
   * it, divided by its channel's number counted from 1. Inside a server, a link of the host's
   * collectives is also kept small enough for the cache.
   */
  int bufferBytes(int rank, int peer, int linkId, Settings settings) {
    int lower = Math.min(rank, peer);
    long buffers = (long) ranksOnMachineOf(lower) * Math.max(1, layout.serverSize(lower) - 1);
    boolean onArm = members.get(rank).onArm() || members.get(peer).onArm();
    long usual = BufferBudget.limit(onArm ? 1 << 20 : 4 << 20, members.size(), settings);
    long fitting = Math.min(usual, Long.highestOneBit(MACHINE_BUFFER_BUDGET_BYTES / buffers));
    Setting<Optional<Long>> setting =
        switch (LinkIds.protocol(linkId)) {
          case SIMPLE -> SettingsTable.BUFFSIZE;
          case LL -> SettingsTable.LL_BUFFSIZE;
          case LL128 -> SettingsTable.LL128_BUFFSIZE;
        };
    long ofLink = linkId == 0 ? fitting : fitting / (4L * (LinkIds.channel(linkId) + 1));
    if (layout.sameServer(rank, peer)
        && !LinkIds.carriesMessages(linkId)
        && !LinkIds.isOnDevice(linkId)) {
      ofLink = Math.min(ofLink, CACHED_BUFFER_BYTES);
    }
    return settings.get(setting).orElse(Math.max(MIN_BUFFER_BYTES, ofLink)).intValue();
  }
}
