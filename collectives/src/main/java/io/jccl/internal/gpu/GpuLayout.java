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

/** The GPUs of all ranks, and the sizes that follow from them. Every rank works out the same. */
final class GpuLayout {
  /** As in program.h. */
  static final int MOST_CHANNELS = 128;

  static final int SLOTS = 4;
  static final int PACK_BYTES = 16;

  /** System properties under this prefix replace the figures below, for the benchmark to try. */
  private static final String TUNING = "jccl.gpu.";

  /** One rank's GPU, and the process that it uses it from. */
  record Seat(GpuInfo card, String process) {}

  private final List<Seat> seats;
  private final int leastChannels;
  private final long channelBytes = Long.getLong(TUNING + "channelBytes", 32 << 10);
  final boolean sparesCache;
  final int channels;
  final long pieceBytes;
  final long slotBytes;
  final long lineBytes;

  GpuLayout(List<Seat> seats, Settings settings) {
    this.seats = seats;
    // Blocks that wait for each other must all be resident, with a little room left for others.
    int fitting =
        seats.stream().collect(Collectors.groupingBy(GpuLayout::contextOf)).values().stream()
            .mapToInt(sharers -> usableBlocks(sharers.get(0).card()) / sharers.size())
            .min()
            .orElseThrow();
    // A link between GPUs is filled by fewer blocks than one GPU's own memory is.
    int wanted =
        isOneGpu()
            ? Math.min(MOST_CHANNELS, Integer.getInteger(TUNING + "blocks", MOST_CHANNELS))
            : SettingsTable.MOST_CHANNELS;
    channels =
        Math.max(1, Math.min(fitting, settings.get(SettingsTable.MAX_NCHANNELS).orElse(wanted)));
    leastChannels = Math.max(1, settings.get(SettingsTable.MIN_NCHANNELS).orElse(1));
    boolean takeTurns = count(seat -> seat.card().uuid()) < count(GpuLayout::contextOf);
    // Taking turns on a GPU is slow, so each does much. Otherwise a piece should stay in the cache.
    long usualPieceBytes =
        takeTurns
            ? Math.max(64 << 10, Long.highestOneBit((2 << 20) / seats.size()))
            : Math.min(isOneGpu() ? 32 << 10 : 128 << 10, Dataflow.pieceBytes(seats.size()));
    pieceBytes = Long.highestOneBit(Long.getLong(TUNING + "pieceBytes", usualPieceBytes));
    sparesCache = isOneGpu() && !takeTurns && !Boolean.getBoolean(TUNING + "plainCache");
    long usual =
        BufferBudget.limit(
            Math.min(takeTurns ? 64 << 20 : 16 << 20, (256 << 20) / seats.size()),
            seats.size(),
            settings);
    slotBytes = Math.min(pieceBytes, perSlot(settings, SettingsTable.BUFFSIZE, usual));
    lineBytes =
        Math.max(
            perSlot(settings, SettingsTable.LL_BUFFSIZE, 0),
            perSlot(
                settings,
                SettingsTable.LL128_BUFFSIZE,
                settings.get(SettingsTable.LL_BUFFSIZE).isPresent() ? 0 : usual / 8));
  }

  private static int usableBlocks(GpuInfo card) {
    return card.residentBlocks() - card.residentBlocks() / 32;
  }

  private static List<String> contextOf(Seat seat) {
    return List.of(seat.card().uuid(), seat.process());
  }

  private long count(Function<Seat, Object> key) {
    return seats.stream().map(key).distinct().count();
  }

  private long perSlot(Settings settings, Setting<Optional<Long>> setting, long usual) {
    return Math.max(256, settings.get(setting).orElse(usual) / channels / SLOTS & -128);
  }

  private boolean isOneGpu() {
    return count(seat -> seat.card().uuid()) == 1;
  }

  int size() {
    return seats.size();
  }

  GpuInfo cardOf(int rank) {
    return seats.get(rank).card();
  }

  boolean sameGpu(int rank, int other) {
    return cardOf(rank).uuid().equals(cardOf(other).uuid());
  }

  boolean sameProcess(int rank, int other) {
    return seats.get(rank).process().equals(seats.get(other).process());
  }

  /** The other ranks on a rank's GPU. */
  IntStream sharersOf(int rank) {
    return IntStream.range(0, size()).filter(other -> other != rank && sameGpu(rank, other));
  }

  /** Processes take turns on a GPU, so a kernel that waited for another's would only hold it up. */
  boolean takesTurns(int rank) {
    return sharersOf(rank).anyMatch(other -> !sameProcess(rank, other));
  }

  /** A small call takes fewer channels than the communicator has, unless a setting forbids it. */
  int channelsFor(long callBytes) {
    return (int) Math.min(channels, Math.max(leastChannels, callBytes / channelBytes));
  }
}
