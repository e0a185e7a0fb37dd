package io.jccl.internal.collnet;

import io.jccl.internal.algorithm.CollNet;
import io.jccl.internal.bootstrap.ControlPlane;
import io.jccl.internal.engine.LinkIds;
import io.jccl.internal.membership.NetworkLinks;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * A rank's links to CollNet. Each lane of a CollNet schedule has a group in the network, with one
 * rank of each server, its <em>head</em>; a rank has a link for each lane that it heads.
 *
 * <p>A lane's heads also form a ring of control connections. Over it, each head asks the next what
 * call it is in, and tells it when it closes.
 */
public final class CollNetLinks implements NetworkLinks {

  private static final long STILL_OPEN = Long.MAX_VALUE;

  private final AtomicLongArray messagesOfPrevious =
      new AtomicLongArray(
          LongStream.generate(() -> STILL_OPEN).limit(2L * CollNet.MAX_LANES).toArray());
  private Map<Integer, CollNetLink> byLane = Map.of();
  private @Nullable ControlPlane controlPlane;

  /**
   * How many lanes the host's calls have. The GPUs' lanes are numbered after them, and have groups
   * of their own because their calls can run at the same time.
   */
  int lanes;

  /** Connects the ring. This object owns the links from now on, even if that throws. */
  void start(Map<Integer, CollNetLink> links, ControlPlane plane) throws IOException {
    byLane = links;
    controlPlane = plane;
    for (int lane : links.keySet()) {
      tellNext(lane, STILL_OPEN);
    }
  }

  @Override
  public CollNetLink get(int linkId) {
    int lane = LinkIds.isOnDevice(linkId) ? lanes + LinkIds.lane(linkId) : linkId;
    return Objects.requireNonNull(byLane.get(lane));
  }

  long messagesOfPrevious(int lane) {
    return messagesOfPrevious.get(lane);
  }

  @Override
  public boolean isConnectedTo(int rank) {
    return byLane.values().stream().anyMatch(link -> link.heads().rankAhead(1) == rank);
  }

  private void tellNext(int lane, long messages) throws IOException {
    CollNetLink.Heads heads = Objects.requireNonNull(byLane.get(lane)).heads();
    if (heads.ranks().size() > 1) {
      byte[] message = ByteBuffer.allocate(2 * Long.BYTES).putLong(lane).putLong(messages).array();
      Objects.requireNonNull(controlPlane)
          .send(heads.rankAhead(1), LinkIds.COLLNET_CONTROL, message);
    }
  }

  @Override
  public void onControlMessage(byte[] message) {
    ByteBuffer words = ByteBuffer.wrap(message);
    messagesOfPrevious.set((int) words.getLong(), words.getLong());
  }

  @Override
  public void close() {
    byLane.forEach(
        (lane, link) -> {
          try {
            tellNext(lane, link.messages());
          } catch (IOException | RuntimeException e) {
            // The ring of control connections did not open, so the communicator has failed, and no
            // head waits for this message.
          }
          link.close();
        });
  }
}
