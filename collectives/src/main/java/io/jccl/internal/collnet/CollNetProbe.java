package io.jccl.internal.collnet;

import static io.jccl.spi.ReducingNetwork.MAX_REQUESTS;

import io.jccl.ElementType;
import io.jccl.JcclException.Reason;
import io.jccl.ReduceOp;
import io.jccl.internal.engine.Backoff;
import io.jccl.internal.failure.Fault;
import io.jccl.internal.failure.Health;
import io.jccl.internal.failure.Signature;
import io.jccl.internal.failure.Timeouts;
import io.jccl.internal.memory.Allocation;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.tuner.LinkCost;
import io.jccl.spi.Span;

/**
 * Times the reductions of CollNet for the tuner. All ranks of the link's group must make the same
 * requests, so the number of rounds is fixed.
 */
public final class CollNetProbe {
  private static final int SMALL_ROUNDS = 24;
  private static final int BULK_ROUNDS = 3;

  private final CollNetLink link;
  private final Health health;
  private final Timeouts timeouts;
  private final Backoff backoff = new Backoff();
  private final Span span = new Span();
  private final long[] header = Signature.blank();
  private final long[] answer = Signature.blank();

  public CollNetProbe(CollNetLink link, Health health, Timeouts timeouts) {
    this.link = link;
    this.health = health;
    this.timeouts = timeouts;
  }

  /** Measures the link. The latency is that of one way, which is half of a small reduction. */
  public LinkCost measure() {
    long bulkBytes = (long) MAX_REQUESTS * link.chunkBytes();
    try (Allocation zeros = Allocation.of(bulkBytes)) {
      double small = minNanos(SMALL_ROUNDS, zeros.address(), Float.BYTES);
      double bulk = minNanos(BULK_ROUNDS, zeros.address(), bulkBytes);
      return new LinkCost(
          small / 2,
          Math.min(small / 2, LinkCost.NETWORK.messageNanos()),
          Math.max(bulk - small, bulk / 10) / (double) bulkBytes);
    }
  }

  private double minNanos(int rounds, long address, long bytes) {
    long word =
        Signature.ofCollective(Operator.ALL_REDUCE, ElementType.FLOAT32, ReduceOp.SUM, false, 0);
    Signature.fill(header, Signature.START_UP + 1, word, bytes / Float.BYTES, 0);
    Signature.setMessageBytes(header, bytes);
    long least = Long.MAX_VALUE;
    for (int round = 0; round < rounds; round++) {
      long before = System.nanoTime();
      reduce(address, bytes);
      least = Math.min(least, System.nanoTime() - before);
    }
    return (double) least;
  }

  private void reduce(long address, long bytes) {
    link.sendHeader(header);
    backoff.reset();
    boolean agreed = false;
    for (long sent = 0, received = 0; received < bytes; ) {
      long before = sent + received;
      sent += sent < bytes ? link.send(span.pointAt(address + sent, bytes - sent), false) : 0;
      agreed = agreed || link.receiveHeader(answer);
      received += agreed ? link.receive(span.pointAt(address + received, bytes - received)) : 0;
      health.throwIfFailedOrCancelled();
      if (sent + received > before) {
        backoff.reset();
      } else if (backoff.pause() > timeouts.limitNanos()) {
        String text =
            "CollNet gave rank %s no result in %s s. %s sets the limit, and MCCL_COLLNET_ENABLE=0 does without it"
                .formatted(
                    link.heads().rankAhead(0),
                    Timeouts.seconds(timeouts.limitNanos()),
                    timeouts.setting());
        throw health.failed(Fault.of(Reason.TIMEOUT, text), null);
      }
    }
  }
}
