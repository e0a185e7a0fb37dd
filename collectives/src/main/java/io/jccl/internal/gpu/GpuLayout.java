package io.jccl.internal.gpu;

import io.jccl.internal.gpu.driver.GpuInfo;
import io.jccl.internal.schedule.Dataflow;
import io.jccl.internal.settings.BufferBudget;
import io.jccl.internal.settings.Setting;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The GPUs of all ranks, and the sizes that follow from them. Every rank works out the same values.
 * A channel of a call is run by one CUDA thread block, here called a block.
 */
final class GpuLayout {
  /** These constants must match the kernel's, in program.h and its neighbours. */
  static final int MAX_CHANNELS = 128;

  static final int SLOTS = 8;
  static final int PACK_BYTES = 16;

  /**
   * System properties under this prefix override the sizes below, for tuning on new hardware. They
   * must be the same for all ranks, which nothing checks.
   */
  private static final String TUNING = "jccl.gpu.";

  /** A smaller chunk would leave a network's link waiting for the proxy. */
  private static final long MIN_NETWORK_SLOT_BYTES = 32 << 10;

  private static final long MIN_NETWORK_BUFFER_BYTES = 4 << 20;

  /** One rank's GPU, and the process that it uses it from. */
  record RankGpu(GpuInfo card, String process) {}

  private final List<RankGpu> rankGpus;
  private final int minChannels;
  private final long channelBytes = Long.getLong(TUNING + "channelBytes", 32 << 10);

  /** Whether the kernel asks the GPU's L2 cache to evict first the data that it uses only once. */
  final boolean sparesCache;

  /** The most channels that a call uses. */
  final int channels;

  /** What a channel moves of each of a schedule's blocks in one pass. It is a power of two. */
  final long pieceBytes;

  /** The most data that one of a FIFO's slots holds. */
  final long slotBytes;

  /** The room that goes with each slot for a chunk in LL or LL128, flags included. */
  final long lineBytes;

  GpuLayout(List<RankGpu> rankGpus, boolean spansServers, Settings settings) {
    this.rankGpus = rankGpus;
    boolean isAnyTimeSliced =
        countDistinct(rankGpu -> rankGpu.card().uuid()) < countDistinct(GpuLayout::contextOf);
    long localBufferBytes = Math.min(isAnyTimeSliced ? 64 << 20 : 16 << 20, (256 << 20) / size());
    long defaultBytes =
        BufferBudget.limit(
            spansServers ? Math.max(MIN_NETWORK_BUFFER_BYTES, localBufferBytes) : localBufferBytes,
            size(),
            settings);

    // Blocks that wait for each other must all be on the GPU at once.
    int fittingChannels =
        rankGpus.stream().collect(Collectors.groupingBy(GpuLayout::contextOf)).values().stream()
            .mapToInt(sharers -> sharers.get(0).card().usableBlocks() / sharers.size())
            .min()
            .orElseThrow();
    // It takes fewer blocks to saturate a link between GPUs than one GPU's own memory.
    long defaultChannels =
        spansServers
            ? Math.min(SettingsTable.MAX_CHANNELS, defaultBytes / SLOTS / MIN_NETWORK_SLOT_BYTES)
            : isOneGpu()
                ? Math.min(MAX_CHANNELS, Integer.getInteger(TUNING + "blocks", MAX_CHANNELS))
                : SettingsTable.MAX_CHANNELS;
    channels =
        Math.max(
            1,
            Math.min(
                fittingChannels,
                settings.get(SettingsTable.MAX_NCHANNELS).orElse((int) defaultChannels)));
    minChannels = Math.max(1, settings.get(SettingsTable.MIN_NCHANNELS).orElse(1));

    long maxSlotBytes = bytesPerSlot(settings, SettingsTable.BUFFSIZE, defaultBytes);
    long defaultPieceBytes =
        spansServers ? networkPieceBytes(maxSlotBytes) : localPieceBytes(isAnyTimeSliced);
    pieceBytes = Long.highestOneBit(Long.getLong(TUNING + "pieceBytes", defaultPieceBytes));
    sparesCache = isOneGpu() && !isAnyTimeSliced && !Boolean.getBoolean(TUNING + "plainCache");
    long chunkBytes =
        spansServers ? Math.max(MIN_NETWORK_SLOT_BYTES, pieceBytes / SLOTS) : pieceBytes;
    slotBytes = Math.min(Math.min(pieceBytes, chunkBytes), maxSlotBytes);
    lineBytes =
        Math.max(
            bytesPerSlot(settings, SettingsTable.LL_BUFFSIZE, 0),
            bytesPerSlot(
                settings,
                SettingsTable.LL128_BUFFSIZE,
                settings.get(SettingsTable.LL_BUFFSIZE).isPresent() ? 0 : defaultBytes / 8));
  }

  /**
   * A channel waits for its peers once in every pass, so a piece should fill all its slots. But
   * pieces shrink as ranks are added, because scratch memory holds some for every rank.
   */
  private long networkPieceBytes(long maxSlotBytes) {
    return Math.min(2 * Dataflow.pieceBytes(size()), SLOTS * maxSlotBytes);
  }

  /**
   * Switching between processes on a GPU is slow, so each time slice must move large pieces.
   * Otherwise a piece should fit in the cache.
   */
  private long localPieceBytes(boolean isAnyTimeSliced) {
    return isAnyTimeSliced
        ? Math.max(64 << 10, Long.highestOneBit((2 << 20) / size()))
        : Math.min(isOneGpu() ? 64 << 10 : 128 << 10, Dataflow.pieceBytes(size()));
  }

  /** Names a CUDA context. The ranks that use one GPU from one process share it. */
  private static List<String> contextOf(RankGpu rankGpu) {
    return List.of(rankGpu.card().uuid(), rankGpu.process());
  }

  private long countDistinct(Function<RankGpu, Object> key) {
    return rankGpus.stream().map(key).distinct().count();
  }

  private long bytesPerSlot(Settings settings, Setting<Optional<Long>> setting, long defaultBytes) {
    return Math.max(256, settings.get(setting).orElse(defaultBytes) / channels / SLOTS & -128);
  }

  private boolean isOneGpu() {
    return countDistinct(rankGpu -> rankGpu.card().uuid()) == 1;
  }

  int size() {
    return rankGpus.size();
  }

  GpuInfo cardOf(int rank) {
    return rankGpus.get(rank).card();
  }

  boolean sameGpu(int rank, int other) {
    return cardOf(rank).uuid().equals(cardOf(other).uuid());
  }

  boolean sameProcess(int rank, int other) {
    return rankGpus.get(rank).process().equals(rankGpus.get(other).process());
  }

  /** Returns the ranks of a rank's process, itself included. */
  IntStream processOf(int rank) {
    return IntStream.range(0, size()).filter(other -> sameProcess(rank, other));
  }

  /** The other ranks on a rank's GPU. */
  IntStream sharersOf(int rank) {
    return IntStream.range(0, size()).filter(other -> other != rank && sameGpu(rank, other));
  }

  /**
   * Whether a rank shares its GPU with another process. The driver then runs one process at a time,
   * so a kernel that waited for the other's would only hold it up.
   */
  boolean isTimeSliced(int rank) {
    return sharersOf(rank).anyMatch(other -> !sameProcess(rank, other));
  }

  /**
   * Returns how many channels a call uses. A small call uses only some of them, but no fewer than
   * {@code MCCL_MIN_NCHANNELS} asks for.
   */
  int channelsFor(long callBytes) {
    return (int) Math.min(channels, Math.max(minChannels, callBytes / channelBytes));
  }
}
