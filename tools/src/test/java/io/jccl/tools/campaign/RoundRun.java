package io.jccl.tools.campaign;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.jccl.UniqueId;
import io.jccl.spi.Launcher;
import io.jccl.tools.campaign.Host.Heard;
import io.jccl.tools.campaign.Round.Kind;
import io.jccl.tools.campaign.WorkerEvent.Type;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;

/** Runs one round: starts the job, strikes, waits for all ranks to end, and cleans up. */
final class RoundRun {
  private final Round round;
  private final Hosts pool;
  private final List<Host> hosts;
  private final Host victim;
  private final Map<Type, WorkerEvent> signs = new EnumMap<>(Type.class);
  private final Map<Integer, WorkerEvent> ends = new TreeMap<>();

  RoundRun(Round round, Hosts pool) throws IOException, InterruptedException {
    this.round = round;
    this.pool = pool;
    this.hosts = pool.take(round.processes());
    this.victim = hostOf(round.victim());
  }

  private Host hostOf(int rank) {
    return hosts.get(round.processOf().get(rank));
  }

  Outcome run() throws IOException, InterruptedException {
    long struckNanos;
    Map<String, String> tls = Map.of("JCCL_TLS", round.options().getOrDefault("JCCL_TLS", "0"));
    try (UniqueId id = UniqueId.create(tls, Launcher.NONE)) {
      start(id.encode());
      LockSupport.parkNanos(1_000L * round.delayMicros());
      struckNanos = strike();
      awaitEnds();
    }
    cleanUp();
    return new Outcome(round, struckNanos, List.copyOf(ends.values()));
  }

  private void start(String id) throws IOException, InterruptedException {
    String order = "start " + round.seed() + " %s " + id;
    victim.order(order.formatted(hosts.indexOf(victim)));
    if (round.inStartUp()) {
      await("the victim to join", () -> signs.containsKey(Type.JOINING));
    }
    hosts.stream()
        .filter(host -> host != victim)
        .forEach(host -> host.order(order.formatted(hosts.indexOf(host))));
    if (!round.inStartUp()) {
      await("the victim's call", () -> signs.containsKey(Type.ARRIVED));
    }
  }

  /** Causes the round's fault, and returns a time that is no later than the fault. */
  private long strike() throws IOException, InterruptedException {
    long now = System.nanoTime();
    switch (round.kind()) {
      case KILL -> victim.kill();
      case FREEZE -> victim.signal("STOP");
      case PAUSE -> {
        victim.signal("STOP");
        Thread.sleep(Round.HEARTBEAT_MILLIS / 2);
        victim.signal("CONT");
      }
      case CUT -> Hosts.cutLink(victim, hostOf(round.other()), "");
      case CUT_DATA -> Hosts.cutLink(victim, hostOf(round.other()), "meta length gt 1000");
      case FULL_SHM ->
          Host.run("sh", "-c", "cat /dev/zero >" + Hosts.FILLER + " 2>/dev/null || true");
      default -> {
        if (round.kind() == Kind.ABORT || round.kind() == Kind.CLOSE) {
          victim.order("strike");
        }
        await("the victim to strike", () -> signs.containsKey(Type.STRUCK));
        return signs.get(Type.STRUCK).nanos();
      }
    }
    return now;
  }

  private void awaitEnds() throws IOException, InterruptedException {
    Kind kind = round.kind();
    if (kind.isHarmless() || kind.isCut()) {
      // Some algorithms never use the link that is cut.
      long millis = kind.isCut() ? 3 * Round.HEARTBEAT_MILLIS : kind == Kind.PAUSE ? 200 : 50;
      pool.hear(
          System.nanoTime() + MILLISECONDS.toNanos(millis), this::hear, () -> !ends.isEmpty());
      hosts.forEach(host -> host.order("finish"));
    }
    boolean victimRuns = kind != Kind.KILL && kind != Kind.FREEZE;
    await(
        "the ranks to end",
        () ->
            IntStream.range(0, round.size())
                .allMatch(
                    rank -> ends.containsKey(rank) || (!victimRuns && hostOf(rank) == victim)));
    if (kind == Kind.FREEZE) {
      victim.signal("CONT");
      await("the thawed ranks to end", () -> ends.size() == round.size());
    }
  }

  private void cleanUp() throws IOException, InterruptedException {
    List<Host> living = new ArrayList<>(hosts);
    if (round.kind() == Kind.KILL) {
      living.remove(victim);
      await("the victim to exit", () -> signs.containsKey(Type.EXITED));
    }
    pool.reset(living);
  }

  private void await(String what, BooleanSupplier condition)
      throws IOException, InterruptedException {
    try {
      pool.await(what, this::hear, condition);
    } catch (AssertionError e) {
      throw new AssertionError(e.getMessage() + "; ended so far: " + ends, e);
    }
  }

  private void hear(Heard heard) {
    WorkerEvent event = heard.event();
    if (event.type() == Type.FINISHED || event.type() == Type.FAILED) {
      ends.put(event.rank(), event);
    } else if (heard.host() == victim) {
      signs.put(event.type(), event);
    }
  }
}
