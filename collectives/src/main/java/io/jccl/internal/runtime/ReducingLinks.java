package io.jccl.internal.runtime;

import io.jccl.internal.algorithm.CollNet;
import io.jccl.internal.bootstrap.ControlPlane;
import io.jccl.internal.engine.ReducingLink;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * A rank's links to the network's reduction: one for each lane that it heads. A lane's heads also
 * form a ring of control connections, over which each asks what call the next is in, and tells it
 * when it leaves.
 */
final class ReducingLinks {
  /** The control plane's lane for that news, which no link has. */
  static final int LANE = -3;

  private static final long STILL_OPEN = Long.MAX_VALUE;

  private final AtomicLongArray messagesOfPrevious =
      new AtomicLongArray(
          LongStream.generate(() -> STILL_OPEN).limit(2L * CollNet.MOST_LANES).toArray());
  private Map<Integer, ReducingLink> byLane = Map.of();
  private @Nullable ControlPlane controlPlane;

  /** How many lanes the host has. Those of the GPUs, which run beside its calls, follow them. */
  int lanes;

  /** Takes the links over, whatever happens. */
  void start(Map<Integer, ReducingLink> links, ControlPlane plane) throws IOException {
    byLane = links;
    controlPlane = plane;
    for (int lane : links.keySet()) {
      tellNext(lane, STILL_OPEN);
    }
  }

  ReducingLink get(int lane) {
    return Objects.requireNonNull(byLane.get(lane));
  }

  long messagesOfPrevious(int lane) {
    return messagesOfPrevious.get(lane);
  }

  boolean isNextHead(int rank) {
    return byLane.values().stream().anyMatch(link -> link.heads().rankAhead(1) == rank);
  }

  private void tellNext(int lane, long messages) throws IOException {
    ReducingLink.Heads heads = get(lane).heads();
    if (heads.ranks().size() > 1) {
      byte[] news = ByteBuffer.allocate(2 * Long.BYTES).putLong(lane).putLong(messages).array();
      Objects.requireNonNull(controlPlane).send(heads.rankAhead(1), LANE, news);
    }
  }

  /** On the network thread. */
  void hear(byte[] news) {
    ByteBuffer words = ByteBuffer.wrap(news);
    messagesOfPrevious.set((int) words.getLong(), words.getLong());
  }

  void close() {
    byLane.forEach(
        (lane, link) -> {
          try {
            tellNext(lane, link.messages());
          } catch (IOException | RuntimeException e) {
            // The ring was never made, so the communicator has failed and nobody waits.
          }
          link.close();
        });
  }
}
