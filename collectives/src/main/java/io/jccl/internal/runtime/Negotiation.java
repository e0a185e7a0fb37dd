package io.jccl.internal.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.jccl.JcclException;
import io.jccl.internal.bootstrap.ControlPlane;
import io.jccl.internal.bootstrap.Deadline;
import io.jccl.internal.bootstrap.InternalPairing;
import io.jccl.internal.engine.Lanes;
import io.jccl.internal.log.Log;
import io.jccl.internal.protocol.LineFormat;
import io.jccl.internal.protocol.LineLink;
import io.jccl.internal.protocol.StreamCarrier;
import io.jccl.internal.settings.BadSettingException;
import io.jccl.internal.settings.Protocol;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.settings.Subsystem;
import io.jccl.spi.Link;
import io.jccl.spi.Transport;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import org.jspecify.annotations.Nullable;

/** One rank's half of opening a link: the pair tries the transports that both have, in order. */
final class Negotiation implements InternalPairing {
  record Opened(String transport, Link link) {}

  private final Peers peers;
  private final int peer;
  private final int lane;
  private final BlockingQueue<byte[]> inbox;
  private final Deadline deadline;

  Negotiation(Peers peers, int peer, int lane, BlockingQueue<byte[]> inbox) {
    this.peers = peers;
    this.peer = peer;
    this.lane = lane;
    this.inbox = inbox;
    this.deadline = new Deadline(settings().get(SettingsTable.CONNECT_TIMEOUT), this::checkAlive);
  }

  Opened open(List<Transport> started) throws IOException {
    List<Transport> transports = safeAmong(started);
    List<String> mine = transports.stream().map(Transport::name).toList();
    byte[] answer = exchange(String.join("\n", mine).getBytes(UTF_8));
    List<String> theirs = new String(answer, UTF_8).lines().toList();
    for (Transport transport : transports) {
      Link link = theirs.contains(transport.name()) ? transport.connect(this) : null;
      if (link != null) {
        log()
            .info(
                Subsystem.ALLOC,
                "the link to rank %s may stage %s bytes each way".formatted(peer, bufferBytes()));
        return new Opened(transport.name(), inProtocol(link));
      }
    }
    throw new IOException("none of the transports " + mine + " links them");
  }

  /** Hosts may share a name, so under TLS even a pair of one host takes no plain network. */
  private List<Transport> safeAmong(List<Transport> transports) {
    if (!settings().get(SettingsTable.TLS)) {
      return transports;
    }
    List<Transport> safe =
        transports.stream().filter(one -> !Transports.isNetwork(one) || one.encrypts()).toList();
    if (safe.stream().noneMatch(Transports::isNetwork)) {
      throw new BadSettingException(
          "%s forces a network that cannot encrypt, but %s. Change one of them."
              .formatted(
                  settings().describe(SettingsTable.NET), settings().describe(SettingsTable.TLS)));
    }
    return safe;
  }

  private Link inProtocol(Link link) {
    if (protocol() == Protocol.SIMPLE || link instanceof LineLink) {
      return link;
    }
    LineFormat format = LineFormat.of(protocol());
    return new LineLink(format, new StreamCarrier(format, link));
  }

  private void checkAlive() {
    peers.health().throwIfFailed();
    if (controlPlane().hasLeft(peer) && inbox.isEmpty()) {
      throw new JcclException("rank " + peer + " has closed its communicator");
    }
  }

  @Override
  public byte[] exchange(byte[] mine) throws IOException {
    tell(mine);
    return deadline.take(inbox);
  }

  @Override
  public void tell(byte[] mine) throws IOException {
    controlPlane().send(peer, lane, mine);
  }

  @Override
  public byte @Nullable [] poll() {
    return inbox.poll();
  }

  @Override
  public Deadline deadline() {
    return deadline;
  }

  @Override
  public int channel() {
    return Lanes.channel(lane);
  }

  @Override
  public int rank() {
    return peers.rank();
  }

  @Override
  public int peer() {
    return peer;
  }

  @Override
  public int lane() {
    return lane;
  }

  @Override
  public boolean sameHost() {
    return peers.roster().layout().sameServer(rank(), peer);
  }

  @Override
  public boolean sameProcess() {
    return peers.roster().sameProcess(rank(), peer);
  }

  @Override
  public int bufferBytes() {
    return peers.roster().bufferBytes(rank(), peer, lane, settings());
  }

  @Override
  public void warn(String message) {
    peers.log().advise(message);
  }

  @Override
  public Log log() {
    return peers.log();
  }

  @Override
  public Protocol protocol() {
    return Lanes.protocol(lane);
  }

  @Override
  public boolean carriesMessages() {
    return Lanes.carriesMessages(lane);
  }

  @Override
  public int nic() {
    return peers.roster().rails().nicOf(rank(), peer, channel());
  }

  @Override
  public int peerNic() {
    return peers.roster().rails().nicOf(/* rank= */ peer, /* peer= */ rank(), channel());
  }

  @Override
  public int adapter() {
    return peers.roster().adapterRails().nicOf(rank(), peer, Lanes.channel(lane));
  }

  @Override
  public Thread newThread(String name, Runnable work) {
    return peers.threads().newThread(name, work);
  }

  @Override
  public Settings settings() {
    return peers.settings();
  }

  @Override
  public ControlPlane controlPlane() {
    return peers.controlPlane();
  }
}
