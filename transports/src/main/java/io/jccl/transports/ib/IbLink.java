package io.jccl.transports.ib;

import io.jccl.internal.bootstrap.Farewell;
import io.jccl.internal.bootstrap.InternalPairing;
import io.jccl.internal.device.Accelerator;
import io.jccl.internal.device.DeviceLink;
import io.jccl.internal.machine.Machine;
import io.jccl.internal.settings.Subsystem;
import io.jccl.spi.Span;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A link over RDMA writes. Headers and bytes are one stream, cut into frames. */
final class IbLink implements DeviceLink {
  /** The most that one offer covers. Each costs a round trip. */
  static final int CHUNK_BYTES = 4 << 20;

  /** Below this, copying is quicker than waiting for the peer. */
  static final int LEAST_DIRECT_BYTES = 64 << 10;

  private final InternalPairing pairing;
  private final Connection connection;
  private final Farewell farewell;
  private final Sender sender;
  private final Receiver receiver;
  private final GpuDirect gpuDirect;
  private final List<Region> gpuRegions = new ArrayList<>();
  private @Nullable GpuLanding landing;

  IbLink(
      InternalPairing pairing,
      Connection connection,
      Registrations registrations,
      Machine machine) {
    gpuDirect = new GpuDirect(machine, connection.domain, pairing.log());
    this.pairing = pairing;
    this.connection = connection;
    farewell = new Farewell(pairing);
    sender = new Sender(connection, registrations, farewell);
    receiver = new Receiver(connection, registrations, farewell);
  }

  @Override
  public boolean register(Accelerator gpu, long address, long bytes, boolean sends)
      throws IOException {
    Region region = gpuDirect.register(gpu, address, bytes, sends);
    if (region == null) {
      return false;
    }
    gpuRegions.add(region);
    if (sends) {
      sender.sendFromGpu(region);
    } else {
      landing = new GpuLanding(pairing.rank(), connection, region);
      receiver.receiveIntoGpu(landing);
    }
    return true;
  }

  @Override
  public int chunkBytes() {
    return CHUNK_BYTES;
  }

  @Override
  public boolean sendHeader(long[] header) throws IOException {
    return sender.sendHeader(header);
  }

  @Override
  public long send(Span source, boolean mayLend) throws IOException {
    return sender.send(source, mayLend);
  }

  @Override
  public boolean flush() throws IOException {
    return sender.flush();
  }

  @Override
  public boolean receiveHeader(long[] header) throws IOException {
    return receiver.receiveHeader(header);
  }

  @Override
  public long peek(Span into, long wantedBytes) throws IOException {
    return receiver.peek(into, wantedBytes);
  }

  @Override
  public void release(long bytes) {
    receiver.release(bytes);
  }

  @Override
  public long receive(Span target) throws IOException {
    return receiver.receive(target);
  }

  @Override
  public void recall() {
    connection.pairs.close();
    if (landing != null) {
      landing.close();
    }
  }

  @Override
  public void close() {
    farewell.say(sender.delivered(), receiver.consumed());
    recall();
    gpuRegions.forEach(connection.domain::deregister);
    connection.close();
    pairing
        .log()
        .info(
            Subsystem.NET,
            "rank %s wrote %s bytes straight into their buffers here"
                .formatted(pairing.peer(), receiver.placedTotal()));
  }
}
