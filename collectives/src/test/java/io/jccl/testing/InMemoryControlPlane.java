package io.jccl.testing;

import io.jccl.internal.bootstrap.Bootstrap;
import io.jccl.internal.bootstrap.ControlPlane;
import io.jccl.internal.bootstrap.Member;
import io.jccl.internal.bootstrap.RankStatuses;
import io.jccl.internal.failure.Fault;
import io.jccl.internal.settings.Settings;
import io.jccl.spi.DataSocket;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.function.Consumer;

/** Calls the other ranks' listeners directly, on one thread that stands in for the network's. */
final class InMemoryControlPlane implements ControlPlane {
  private static final Executor NETWORK =
      Executors.newSingleThreadExecutor(
          work -> {
            Thread thread = new Thread(work, "in-memory-network");
            thread.setDaemon(true);
            return thread;
          });

  private final String id;
  private final int rank;
  private final Member member;
  private final Bootstrap.Listener listener;
  private final Map<Integer, InMemoryControlPlane> ranks;
  private volatile boolean hasLeft;

  /** Makes one rank's end. {@code ranks} is sorted by rank, and shared by all ranks. */
  InMemoryControlPlane(
      String id,
      int rank,
      Member member,
      Bootstrap.Listener listener,
      Map<Integer, InMemoryControlPlane> ranks) {
    this.id = id;
    this.rank = rank;
    this.member = member;
    this.listener = listener;
    this.ranks = ranks;
  }

  @Override
  public String communicatorId() {
    return "%08x".formatted(id.hashCode());
  }

  @Override
  public List<Member> members() {
    return ranks.values().stream().map(other -> other.member).toList();
  }

  @Override
  public List<String> interfaces() {
    return List.of("lo");
  }

  @Override
  public void send(int peer, int linkId, byte[] bytes) {
    ranks.get(peer).deliver(other -> other.onMessage(rank, linkId, bytes));
  }

  @Override
  public DataSocket openSocket(int peer, int number, int nic, int peerNic) throws IOException {
    throw new IOException("the in-memory bootstrap has no sockets");
  }

  @Override
  public Bootstrap.Rendezvous openChildRendezvous(String label, Settings settings) {
    return new InMemoryBootstrap.Id(id + "/" + label);
  }

  @Override
  public String childId(String label, String address) {
    return address;
  }

  @Override
  public void spread(Fault fault) {
    tellOthers(other -> other.onFailure(fault));
  }

  @Override
  public void gossip(RankStatuses statuses) {
    tellOthers(other -> other.onStatuses(statuses));
  }

  @Override
  public boolean hasLeft(int peer) {
    return ranks.get(peer).hasLeft;
  }

  /** The rank counts as gone only after all that it has sent is delivered. */
  @Override
  public void close() {
    NETWORK.execute(() -> hasLeft = true);
    tellOthers(other -> other.onGone(rank));
  }

  private void tellOthers(Consumer<Bootstrap.Listener> news) {
    ranks.values().stream().filter(other -> other != this).forEach(other -> other.deliver(news));
  }

  private void deliver(Consumer<Bootstrap.Listener> news) {
    NETWORK.execute(
        () -> {
          if (!hasLeft) {
            news.accept(listener);
          }
        });
  }
}
