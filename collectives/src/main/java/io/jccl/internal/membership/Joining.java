package io.jccl.internal.membership;

import io.jccl.JcclException;
import io.jccl.internal.bootstrap.Bootstrap;
import io.jccl.internal.bootstrap.ControlPlane;
import io.jccl.internal.bootstrap.Member;
import io.jccl.internal.bootstrap.RankStatuses;
import io.jccl.internal.bootstrap.Terms;
import io.jccl.internal.engine.LinkIds;
import io.jccl.internal.failure.CallHistory;
import io.jccl.internal.failure.Fault;
import io.jccl.internal.failure.Health;
import io.jccl.internal.log.Log;
import io.jccl.internal.settings.HostIdentity;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.Subsystem;
import io.jccl.internal.topology.Location;
import io.jccl.spi.Launcher;
import java.util.UUID;
import org.apache.commons.lang3.ArchUtils;
import org.jspecify.annotations.Nullable;

/**
 * Joins one rank to the others through the bootstrap. Afterwards it passes each control message on
 * to the links, the failure state or the status gossip.
 */
public final class Joining implements Bootstrap.Listener {
  /** The communicator that the joining one is split from. */
  public interface Parent {
    /** Returns the number that this rank had before any split. */
    int firstRank();

    /** Throws if the parent has failed or is closing, which ends the child's joining too. */
    void throwIfEnded();
  }

  /**
   * This id is equal for ranks that share JCCL's static fields, and so can share memory by address.
   */
  private static final String PROCESS = UUID.randomUUID().toString();

  private final int rank;
  private final int size;
  private final Settings settings;
  private final LinkTable links;
  private final CallHistory history;
  private final @Nullable Parent parent;
  private final Bootstrap bootstrap = Bootstrap.load();
  private final Member self;
  private final PinnedThreads threads;
  private final Log log;
  private final Diagnosis diagnosis;
  private final Health health;
  private volatile boolean joined;

  public Joining(
      int rank,
      int size,
      Settings settings,
      Launcher launcher,
      LinkTable links,
      CallHistory history,
      @Nullable Parent parent) {
    this.history = history;
    this.parent = parent;
    this.size = size;
    this.rank = rank;
    this.settings = settings;
    this.links = links;
    String machine = HostIdentity.machineName();
    HostIdentity placement = HostIdentity.of(settings, machine, launcher.executorId());

    this.log = new Log(settings, machine, rank);
    this.diagnosis = new Diagnosis(rank, size, launcher, history, log);
    this.health = diagnosis.health;
    log.announce(settings);
    links.startTransports(settings, log);
    Location location =
        Location.find(
            settings,
            bootstrap.interfaces(settings),
            rank == 0,
            text -> log.info(Subsystem.GRAPH, text),
            log::advise);
    this.self =
        new Member(
            placement.host(),
            placement.superpod(),
            machine,
            ArchUtils.getProcessor().isAarch64(),
            PROCESS,
            location.encode(),
            launcher.executorId(),
            parent == null ? rank : parent.firstRank());
    this.threads = new PinnedThreads(location.cores(), log);
  }

  public Diagnosis diagnosis() {
    return diagnosis;
  }

  public Membership join(String id) {
    var request = new Bootstrap.JoinRequest(rank, size, self, Terms.of(settings));
    ControlPlane controlPlane = bootstrap.join(id, request, settings, this);
    joined = true;
    diagnosis.start(controlPlane);
    log.info(Subsystem.INIT, "joined %s ranks, on host %s".formatted(size, self.host()));
    try {
      return new Membership(
          rank,
          new Roster(controlPlane.members(), settings),
          controlPlane,
          settings,
          health,
          log,
          threads);
    } catch (IllegalArgumentException e) {
      // The hosts and superpods form no valid layout. Every rank finds that, so none needs telling.
      controlPlane.close();
      throw new JcclException(String.valueOf(e.getMessage()), e);
    }
  }

  @Override
  public void onMessage(int peer, int linkId, byte[] bytes) {
    if (linkId != LinkIds.INQUIRY) {
      links.deliver(peer, linkId, bytes);
      return;
    }
    Fault disagreement = history.disagreement(rank, peer, bytes);
    if (disagreement != null) {
      health.fail(disagreement, null);
    }
  }

  @Override
  public void onFailure(Fault fault) {
    health.fail(fault, null);
  }

  @Override
  public void onStatuses(RankStatuses statuses) {
    diagnosis.gossip.receive(statuses);
  }

  @Override
  public void onGone(int peer) {
    diagnosis.gossip.markGone(peer);
    links.onGone(peer);
  }

  @Override
  public void onStall(String report) {
    diagnosis.reportStall(report);
  }

  @Override
  public void onEvent(String text) {
    log.info(Subsystem.BOOTSTRAP, text);
  }

  /**
   * Throws to end a wait. After joining, only the threads that open links wait here, and closing
   * interrupts those. So an interrupt then does not count as a cancellation.
   */
  @Override
  public void checkAlive() {
    if (joined) {
      health.throwIfFailed();
      return;
    }
    health.throwIfFailedOrCancelled();
    if (parent != null) {
      parent.throwIfEnded();
    }
  }
}
