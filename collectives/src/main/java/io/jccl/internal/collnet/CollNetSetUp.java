package io.jccl.internal.collnet;

import static io.jccl.spi.ReducingNetwork.HANDLE_BYTES;
import static io.jccl.spi.ReducingNetwork.MAX_REQUESTS;

import io.jccl.ElementType;
import io.jccl.ReduceOp;
import io.jccl.internal.algorithm.CollNet;
import io.jccl.internal.failure.Timeouts;
import io.jccl.internal.log.Log;
import io.jccl.internal.membership.ArrayReducer;
import io.jccl.internal.membership.Membership;
import io.jccl.internal.membership.TransportLoader;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.settings.Subsystem;
import io.jccl.internal.topology.Layout;
import io.jccl.internal.tuner.CollNetRules;
import io.jccl.internal.tuner.LinkCost;
import io.jccl.internal.tuner.Tuner;
import io.jccl.spi.ReducingNetwork;
import io.jccl.spi.ReducingNetwork.PendingGroup;
import io.jccl.spi.Transport;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Forms CollNet's groups at start-up. Each lane of a CollNet schedule has a group, with one rank of
 * each server, its <em>head</em>. After each stage the ranks learn whether it worked on all of
 * them, so that CollNet is on everywhere or nowhere.
 */
public final class CollNetSetUp {
  private static final long USUAL_SLOT_BYTES = 256 << 10;
  private static final long FIRST_WAIT_NANOS = 100_000_000;

  private final Membership membership;
  private final Log log;
  private final List<Transport> transports;
  private final CollNetLinks links;
  private final ArrayReducer reducer;
  private final Layout layout;
  private final Timeouts timeouts;
  private final long pieceBytes;
  private final int lanes;
  private final int groups;
  private final Map<Integer, PendingGroup> pendingGroups = new TreeMap<>();

  /** Why this rank cannot use CollNet, or null so far. */
  private volatile @Nullable String problem;

  public CollNetSetUp(
      Membership membership,
      List<Transport> transports,
      CollNetLinks links,
      ArrayReducer reducer,
      long pieceBytes) {
    this.pieceBytes = pieceBytes;
    this.membership = membership;
    this.log = membership.log();
    this.transports = transports;
    this.links = links;
    this.reducer = reducer;
    this.layout = membership.roster().layout();
    this.timeouts = Timeouts.of(membership.settings(), SettingsTable.CONNECT_TIMEOUT);
    this.lanes = CollNet.lanes(layout.servers().stream().map(List::size).toList());
    this.groups = membership.roster().ranksWithoutGpu().isEmpty() ? 2 * lanes : lanes;
    links.lanes = lanes;
  }

  /** Returns what the network can reduce, or empty if CollNet stays off. It is a collective. */
  public Optional<CollNetOffer> run() {
    Optional<String> obstacle = CollNetRules.obstacle(layout, membership.settings());
    if (obstacle.isPresent()) {
      if (membership.settings().get(SettingsTable.COLLNET_ENABLE)) {
        log.info(Subsystem.INIT, "CollNet is off: " + obstacle.get());
      }
      return Optional.empty();
    }
    byte[] handles = new byte[groups * layout.serverCount() * HANDLE_BYTES];
    byte[] refusals = new byte[CollNetOffer.KINDS];
    try {
      listen(handles, refusals);
      if (agree(false) == Verdict.FAILED) {
        return Optional.empty();
      }
      // Each rank has filled in its own part, and left zeros elsewhere.
      reducer.allReduceArray(handles, ElementType.UINT8, handles.length, ReduceOp.MAX);
      reducer.allReduceArray(refusals, ElementType.UINT8, refusals.length, ReduceOp.MAX);
      return connect(handles)
          ? Optional.of(new CollNetOffer(refusals, measure()))
          : Optional.empty();
    } finally {
      pendingGroups.values().forEach(PendingGroup::close);
    }
  }

  private CollNetLink.Heads headsOf(int lane) {
    List<Integer> ranks =
        layout.servers().stream()
            .map(server -> server.get(CollNet.head(lane % lanes, server.size())))
            .toList();

    return new CollNetLink.Heads(
        ranks, ranks.indexOf(membership.rank()), () -> links.messagesOfPrevious(lane));
  }

  private void listen(byte[] handles, byte[] refusals) {
    try {
      ReducingNetwork network = TransportLoader.reducingNetwork(transports);
      if (!network.supports(ElementType.FLOAT32, ReduceOp.SUM)) {
        throw new IOException("the network cannot sum float32, which checks that calls match");
      }
      for (ElementType type : ElementType.values()) {
        for (ReduceOp op : ReduceOp.values()) {
          // The network never computes a mean. Its plain sum could overflow, and dividing the
          // inputs first would lose tiny values.
          boolean supported = op != ReduceOp.AVG && network.supports(type, op);
          refusals[CollNetOffer.kindOf(type, op)] = (byte) (supported ? 0 : 1);
        }
      }
      for (int lane = 0; lane < groups; lane++) {
        int member = headsOf(lane).self();
        if (member >= 0) {
          PendingGroup pending = network.listen(lane % lanes);
          pendingGroups.put(lane, pending);
          System.arraycopy(pending.handle(), 0, handles, handleAt(lane, member), HANDLE_BYTES);
        }
      }
    } catch (IOException e) {
      noteProblem(e);
    }
  }

  /** A null problem would mean success, so a failure without a message is named by its class. */
  private void noteProblem(Throwable failure) {
    problem = Objects.requireNonNullElseGet(failure.getMessage(), failure::toString);
  }

  private int handleAt(int lane, int member) {
    return (lane * layout.serverCount() + member) * HANDLE_BYTES;
  }

  /**
   * Connects this rank's groups, and returns whether all ranks have. The plugin's connect may wait
   * for ever for a head on which it has failed. So it runs on a thread that can be abandoned, while
   * the ranks exchange their states at growing intervals.
   */
  @SuppressWarnings("FutureReturnValueIgnored") // Closing throws nothing.
  private boolean connect(byte[] handles) {
    Map<Integer, PendingGroup> taken = new TreeMap<>(pendingGroups);
    pendingGroups.clear();
    CompletableFuture<Map<Integer, CollNetLink>> opening =
        CompletableFuture.supplyAsync(
            () -> open(taken, handles),
            work -> membership.threads().newThread("collnet", work).start());
    Verdict verdict = Verdict.WAITING;
    try {
      long start = System.nanoTime();
      for (long limit = FIRST_WAIT_NANOS; verdict == Verdict.WAITING; ) {
        while (!opening.isDone() && System.nanoTime() - start < limit) {
          membership.health().throwIfFailedOrCancelled();
          LockSupport.parkNanos(200_000);
        }
        boolean waiting = !opening.isDone();
        if (waiting && limit >= timeouts.limitNanos()) {
          problem = "its connect has not returned within " + timeouts.setting();
        }
        verdict = agree(waiting);
        limit += Math.min(limit, timeouts.limitNanos() / 2);
      }
    } finally {
      if (verdict != Verdict.READY) {
        opening.thenAccept(opened -> opened.values().forEach(CollNetLink::close));
      }
    }
    if (verdict == Verdict.READY) {
      try {
        links.start(opening.join(), membership.controlPlane());
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    return verdict == Verdict.READY;
  }

  /** Opens the links. All heads take their lanes in rising order, so they cannot deadlock. */
  private Map<Integer, CollNetLink> open(Map<Integer, PendingGroup> taken, byte[] handles) {
    Map<Integer, CollNetLink> opened = new TreeMap<>();
    try {
      for (Map.Entry<Integer, PendingGroup> entry : taken.entrySet()) {
        int lane = entry.getKey();
        CollNetLink.Heads heads = headsOf(lane);
        byte[] ofLane = Arrays.copyOfRange(handles, handleAt(lane, 0), handleAt(lane + 1, 0));
        ReducingNetwork.Group group = entry.getValue().connect(ofLane, heads.self());
        try {
          opened.put(lane, new CollNetLink(group, heads, slotBytes(), membership.health()));
        } catch (IOException | OutOfMemoryError e) {
          group.close();
          throw e;
        }
      }
    } catch (IOException | OutOfMemoryError e) {
      noteProblem(e);
    } finally {
      taken.values().forEach(PendingGroup::close);
    }
    return opened;
  }

  /**
   * Returns the size of a request to the network. The engine moves {@code pieceBytes} of each block
   * in one pass. The size is a power of two that is no larger, so no pass ends inside a request.
   */
  private int slotBytes() {
    long wanted =
        membership
            .settings()
            .get(SettingsTable.BUFFSIZE)
            .map(bytes -> bytes / MAX_REQUESTS)
            .orElse(USUAL_SLOT_BYTES);
    long fitting = Math.min(Long.highestOneBit(wanted), pieceBytes);
    return (int) Math.max(CollNetLink.MIN_SLOT_BYTES, fitting);
  }

  private enum Verdict {
    READY,
    WAITING,
    FAILED
  }

  /**
   * All-reduces whether any rank has failed or is still connecting, and logs why if one has failed.
   */
  private Verdict agree(boolean waiting) {
    String reason = problem;
    long[] report = {reason == null ? -1 : membership.rank(), waiting ? 1 : 0};
    reducer.allReduceArray(report, ElementType.INT64, report.length, ReduceOp.MAX);
    if (report[0] < 0) {
      return report[1] == 0 ? Verdict.READY : Verdict.WAITING;
    }
    String text =
        "CollNet is off: " + (reason != null ? reason : "rank " + report[0] + " cannot use it");
    if (report[0] == membership.rank() && CollNetRules.isDemanded(membership.settings())) {
      log.advise(text);
    } else {
      log.info(Subsystem.INIT, text);
    }
    return Verdict.FAILED;
  }

  private LinkCost measure() {
    if (!Tuner.usesMeasurements(membership.settings())) {
      log.info(Subsystem.INIT, "CollNet is on, in %s lanes".formatted(lanes));
      return LinkCost.NETWORK;
    }
    double[] values = new double[3];
    if (headsOf(0).self() >= 0) {
      LinkCost own = new CollNetProbe(links.get(0), membership.health(), timeouts).measure();
      values = new double[] {own.latencyNanos(), own.messageNanos(), own.nanosPerByte()};
    }
    reducer.allReduceArray(values, ElementType.FLOAT64, values.length, ReduceOp.MAX);
    log.info(
        Subsystem.INIT,
        String.format(
            Locale.ROOT,
            "CollNet is on, in %s lanes: a small reduction takes %.1f us, a large one %.2f GB/s",
            lanes,
            2 * values[0] / 1e3,
            1 / values[2]));
    return new LinkCost(values[0], values[1], values[2]);
  }
}
