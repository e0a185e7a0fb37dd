package io.jccl.internal.runtime;

import io.jccl.internal.engine.Call;
import io.jccl.internal.engine.Engine;
import io.jccl.internal.engine.Workspace;
import io.jccl.internal.memory.Allocation;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.tuner.Figures;
import io.jccl.internal.tuner.Tuner;
import io.jccl.presets.HostKernels;
import io.jccl.presets.Posix;
import io.jccl.spi.Launcher;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;

/** One rank's life in a communicator, from joining to closing. */
public final class Session {
  private final Peers peers;
  private final Links links;
  private final Workspace workspace;
  private final Plans plans;
  private final Engine engine;
  private final Allocation barrierByte = Allocation.of(1);
  private final Call call = new Call();

  /** Held for a whole call, so that closing cannot unmap what a kernel is reading. */
  private final ReentrantLock inUse = new ReentrantLock();

  private boolean closed;

  private Session(Peers peers, Links links) {
    this.peers = peers;
    this.links = links;
    Roster roster = peers.roster();
    workspace = new Workspace(roster.size(), links);
    plans =
        new Plans(peers, new Tuner(roster.layout(), Figures.DEFAULT, peers.settings()), workspace);
    engine =
        new Engine(
            peers.rank(),
            links,
            peers.health(),
            peers.log(),
            peers.settings().get(SettingsTable.EXEC_TIMEOUT));
  }

  public static Session join(String id, int rank, int size, Settings settings, Launcher launcher) {
    HostKernels.requireLoaded();
    Posix.requireLoaded();
    Links links = new Links();
    try {
      Peers peers = new Joining(rank, settings, launcher, links).join(id, size);
      links.start(peers);
      return new Session(peers, links);
    } catch (RuntimeException | Error e) {
      links.close();
      throw e;
    }
  }

  /** Claims the session and returns a call to fill in. {@link #leave} must follow. */
  public Call enter() {
    if (!inUse.tryLock()) {
      throw new IllegalStateException(
          "another thread is in a call on this communicator; calls need one order on all ranks");
    }
    if (closed) {
      inUse.unlock();
      throw new IllegalStateException("the communicator is closed");
    }
    return call;
  }

  public void submit(Call filled) {
    engine.run(plans.planFor(filled), filled);
  }

  public void leave(Call entered) {
    entered.drop();
    inUse.unlock();
  }

  public void barrier() {
    Call entered = enter();
    try {
      entered.setBarrier(barrierByte.address());
      submit(entered);
    } finally {
      leave(entered);
    }
  }

  public String describe() {
    List<String> transports = links.transportsInUse();
    return "rank %s of %s %s with %s kernels"
        .formatted(
            peers.rank(),
            peers.roster().size(),
            transports.isEmpty()
                ? "with no link open,"
                : "over " + String.join(" and ", transports),
            workspace.instructionSet());
  }

  public void abort(Throwable cause) {
    peers.health().fail("rank %s failed: %s".formatted(peers.rank(), cause), cause);
  }

  public synchronized void close() {
    if (!inUse.tryLock()) {
      peers.health().fail("rank " + peers.rank() + " closed its communicator during a call", null);
      inUse.lock();
    }
    try {
      if (!closed) {
        closed = true;
        links.close();
        peers.controlPlane().close();
        workspace.close();
        barrierByte.close();
      }
    } finally {
      inUse.unlock();
    }
  }
}
