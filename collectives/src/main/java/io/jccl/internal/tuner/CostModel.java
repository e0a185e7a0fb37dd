package io.jccl.internal.tuner;

import io.jccl.internal.algorithm.CollectiveSchedules;
import io.jccl.internal.schedule.BlockSet;
import io.jccl.internal.schedule.Dataflow;
import io.jccl.internal.schedule.Operand.Wire;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Partition;
import io.jccl.internal.schedule.Steps;
import io.jccl.internal.schedule.Transfer;
import io.jccl.internal.schedule.Transfer.Kind;
import io.jccl.internal.topology.Layout;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Prices a collective by following the steps of a {@link RankSample} of ranks, with rank 0 as the
 * root.
 *
 * <p>Latency is the longest path through the steps. Bytes load three kinds of resource: a rank's
 * one thread, and each direction of a server's one network link, which all its ranks share. A rank
 * that comes back to a link after other steps cannot begin the next pass on it before it has ended
 * this one, so then every pass pays the latency.
 *
 * <p>Where ranks outnumber cores, a core does the work of several, so the messages and bytes of all
 * ranks count, and not only those on the longest path.
 */
final class CostModel {
  /** What the engine spends on a block of any size. */
  private static final double BLOCK_NANOS = 25;

  /** About what a link moves at a time. */
  private static final double CHUNK_BYTES = 64 << 10;

  /**
   * What the trip from a peer's cache does not hide of a reduction. It also moves large calls on
   * two ranks to a reduce-scatter, whose sends can be lent, however fast the kernels are.
   */
  private static final double UNHIDDEN_NANOS_PER_BYTE = 0.0125;

  /** What each further connection on a server's link costs TCP of its rate, up to a limit. */
  private static final double CONTENTION_PER_PEER = 0.06;

  private static final double MOST_CONTENTION = 0.25;

  private final Layout layout;
  private final Figures figures;
  private final RankSample sample;

  CostModel(Layout layout, Figures figures) {
    this.layout = layout;
    this.figures = figures;
    this.sample = new RankSample(layout);
  }

  Profile profile(CollectiveSchedules collective) {
    List<List<Steps.Step>> steps =
        sample.probes.stream().map(probe -> collective.steps(probe.rank(), 0).list()).toList();
    Walk walk = new Walk(collective, steps);
    for (int step = 0; step < steps.get(0).size(); step++) {
      walk.take(steps, step);
    }
    return walk.profile();
  }

  private boolean isLocal(int rank, int peer) {
    return peer != Wire.NETWORK && layout.sameServer(rank, peer);
  }

  private LinkFigures linkBetween(int rank, int peer) {
    if (peer == Wire.NETWORK) {
      return figures.inNetwork().orElseThrow();
    }
    if (layout.sameServer(rank, peer)) {
      return figures.insideServer();
    }
    return layout.superpodOf(rank) == layout.superpodOf(peer)
        ? figures.betweenServers()
        : figures.betweenSuperpods();
  }

  /**
   * A link's figure is for a byte each way, so a rank pays half for either. It reduces straight out
   * of shared memory, in place of a copy; what comes from the network has to be copied first.
   */
  private double threadNanosPerByte(Kind kind, LinkFigures link, boolean local) {
    double copy = Math.min(link.nanosPerByte(), figures.insideServer().nanosPerByte()) / 2;
    if (kind != Kind.RECEIVE_REDUCE) {
      return copy;
    }
    double reduce = figures.reduceNanosPerByte();
    return local ? Math.max(copy, reduce) + UNHIDDEN_NANOS_PER_BYTE : copy + reduce;
  }

  private static double max(double[] values) {
    double max = 0;
    for (double value : values) {
      max = Math.max(max, value);
    }
    return max;
  }

  /** The sums so far, on the way through one collective's steps. */
  private final class Walk {
    private final Partition partition;
    private final double shareFraction;
    private final int probes = sample.probes.size();

    // Per resource: each probe's thread, then each server's way out and way in.
    private final double[] stepLoads = new double[probes + 2 * sample.servers];
    private final double[] totalLoads = new double[stepLoads.length];

    private final double[] contention = new double[probes];
    private final double[] sentByRank = new double[probes];
    private final double[] sentByServer = new double[sample.servers];
    private final double[] clocks = new double[probes];
    private final double[] sendsDone = new double[probes];
    private final double[] receiveNanos = new double[probes];
    private final Map<Integer, Integer> lastStepOn = new HashMap<>();
    private final boolean countsComeFirst;
    private boolean passesOverlap = true;
    private double allOverheads;
    private double latency;
    private double serial;
    private double lastStepLatency;
    private double lastStepSerial;
    private int steps;

    Walk(CollectiveSchedules collective, List<List<Steps.Step>> all) {
      Arrays.setAll(
          contention, probe -> collective.takesTurns() ? 1 : contention(probe, all.get(probe)));
      partition = collective.partition();
      shareFraction = collective.operator().hasOneShare() ? 1 : 1.0 / layout.ranks();
      countsComeFirst = collective.operator() == Operator.ALL_TO_ALL_V && collective.relays();
    }

    void take(List<List<Steps.Step>> all, int step) {
      Arrays.fill(stepLoads, 0);
      boolean seen = false;
      for (int probe = 0; probe < probes; probe++) {
        List<Transfer> transfers = all.get(probe).get(step).transfers();
        seen |= !transfers.isEmpty();
        sendsDone[probe] = clocks[probe];
        receiveNanos[probe] = 0;

        for (Transfer transfer : transfers) {
          charge(probe, transfer);
          if (passesOverlap && transfer.kind() == Kind.SEND) {
            int link = (transfer.lane() * probes + probe) * (layout.ranks() + 1) + transfer.peer();
            Integer last = lastStepOn.put(link, step);
            passesOverlap = last == null || last >= step - 1;
          }
        }
      }
      if (seen) {
        double reached = latency;
        for (int probe = 0; probe < probes; probe++) {
          reached = Math.max(reached, advance(probe, all.get(probe).get(step).transfers()));
        }
        lastStepLatency = reached - latency;
        lastStepSerial = max(stepLoads);
      }
      // A step that passes the sample by, as in a long chain, is taken to be like the one before.
      if (seen || !sample.isComplete) {
        latency += lastStepLatency;
        serial += lastStepSerial;
        steps++;
      }
    }

    /** Steps overlap, so all of a rank's connections in one direction contend. */
    private double contention(int probe, List<Steps.Step> own) {
      int rank = sample.probes.get(probe).rank();
      BitSet targets = new BitSet();
      BitSet sources = new BitSet();
      for (Steps.Step step : own) {
        for (Transfer transfer : step.transfers()) {
          if (transfer.peer() != Wire.NETWORK && !layout.sameServer(rank, transfer.peer())) {
            (transfer.kind() == Kind.SEND ? targets : sources).set(transfer.peer());
          }
        }
      }
      int others = Math.max(1, Math.max(targets.cardinality(), sources.cardinality())) - 1;
      return 1 + Math.min(MOST_CONTENTION, CONTENTION_PER_PEER * others);
    }

    private void charge(int index, Transfer transfer) {
      RankSample.Probe probe = sample.probes.get(index);
      LinkFigures link = linkBetween(probe.rank(), transfer.peer());
      boolean local = isLocal(probe.rank(), transfer.peer());
      boolean sends = transfer.kind() == Kind.SEND;
      double fraction = fractionOf(transfer.slice());
      double threadLoad = fraction * threadNanosPerByte(transfer.kind(), link, local);
      stepLoads[index] += threadLoad;
      totalLoads[index] += threadLoad;
      if (!local) {
        int direction = probes + 2 * probe.server() + (sends ? 0 : 1);
        double burst = Math.min(link.burstNanosPerByte(), link.nanosPerByte());
        stepLoads[direction] += fraction * probe.weight() * burst;
        totalLoads[direction] +=
            fraction * probe.weight() * link.nanosPerByte() * contention[index];
      }
      double overhead = link.messageNanos() + transfer.slice().size() * BLOCK_NANOS;
      allOverheads += overhead;
      if (sends) {
        sendsDone[index] += overhead;
        sentByRank[index] += fraction;
        sentByServer[probe.server()] += local ? 0 : fraction * probe.weight();
      } else {
        receiveNanos[index] += overhead;
      }
    }

    private double fractionOf(BlockSet slice) {
      double shares = 0;
      for (int i = 0; i < slice.size(); i++) {
        shares += partition.weight(slice.get(i));
      }
      return shares * shareFraction;
    }

    /**
     * Moves a probe's clock to the end of the step, and returns when its last message has landed. A
     * sender outside the sample is taken to be as late as the latest rank.
     */
    private double advance(int probe, List<Transfer> transfers) {
      double clock = Math.max(sendsDone[probe], clocks[probe] + receiveNanos[probe]);
      double landed = 0;
      for (Transfer transfer : transfers) {
        LinkFigures link = linkBetween(sample.probes.get(probe).rank(), transfer.peer());
        double flight = Math.max(0, link.latencyNanos() - link.messageNanos());
        int peer = transfer.peer() == Wire.NETWORK ? -1 : sample.probeOfRank[transfer.peer()];
        if (transfer.kind() == Kind.SEND) {
          landed = Math.max(landed, sendsDone[probe] + flight);
        } else {
          double sent = peer >= 0 ? sendsDone[peer] : latency + receiveNanos[probe];
          clock = Math.max(clock, Math.max(sent, clocks[probe] + receiveNanos[probe]) + flight);
        }
      }
      clocks[probe] = clock;
      return Math.max(clock, landed);
    }

    Profile profile() {
      int shares = partition.shareOf(partition.blockCount() - 1) + 1;
      double blockFraction = shareFraction * shares / partition.blockCount();
      double pieceBytes = (double) Dataflow.pieceBytes(layout.ranks());
      double ranksPerCore = figures.ranksPerCore() > 1 ? figures.ranksPerCore() : 0;
      double waiting = latency + ranksPerCore * allOverheads / probes;
      double coreLoad = ranksPerCore * Arrays.stream(totalLoads, 0, probes).sum() / probes;
      return new Profile(
          steps,
          // A relay must first learn the counts, which takes about as long as an empty call.
          countsComeFirst ? 2 * waiting : waiting,
          Math.max(coreLoad, max(totalLoads)),
          Math.max(coreLoad, serial),
          Math.min(CHUNK_BYTES, pieceBytes) / blockFraction,
          passesOverlap ? Double.POSITIVE_INFINITY : pieceBytes / blockFraction,
          max(sentByRank),
          max(sentByServer));
    }
  }
}
