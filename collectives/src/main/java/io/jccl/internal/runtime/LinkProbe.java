package io.jccl.internal.runtime;

import io.jccl.ElementType;
import io.jccl.internal.engine.Batch;
import io.jccl.internal.engine.Engine;
import io.jccl.internal.engine.Message;
import io.jccl.internal.memory.Allocation;
import io.jccl.internal.tuner.LinkFigures;
import io.jccl.presets.HostKernels;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** Measures the link between two ranks, which both run it. The lower rank keeps the time. */
final class LinkProbe implements AutoCloseable {
  /** Several times the burst that a traffic shaper lets through at full speed. */
  private static final int BULK_BYTES = 1 << 20;

  private static final int MOST_BULK_ROUNDS = 9;

  /** Enough for the JIT to have compiled the path by the end. */
  private static final int MOST_PINGS = 3_000;

  private static final int LEAST_ROUNDS = 3;
  private static final long PHASE_NANOS = 50_000_000;

  private final Engine engine;
  private final int peer;
  private final boolean leads;
  private final Batch batch = new Batch();
  private final Allocation memory = Allocation.of(2L * BULK_BYTES);

  /** The first byte of the leader's messages says whether another round follows. */
  private final ByteBuffer bytes = HostKernels.bufferAt(memory.address(), 2 * BULK_BYTES);

  LinkProbe(Engine engine, int rank, int peer) {
    this.engine = engine;
    this.peer = peer;
    this.leads = rank < peer;
  }

  /** Only the lower rank's result means anything. */
  LinkFigures measure() {
    long[] sendNanos = new long[MOST_PINGS];
    long[] tripNanos = new long[MOST_PINGS];
    // The first exchange waits for the link to open.
    move(true, true, 1);
    int pings = 0;
    for (long start = System.nanoTime(); pings == 0 || anotherFollows(); pings++) {
      long before = announce(pings + 1, MOST_PINGS, start);
      move(leads, !leads, 1);
      sendNanos[pings] = System.nanoTime() - before;
      move(!leads, leads, 1);
      tripNanos[pings] = System.nanoTime() - before;
    }
    long[] bulkNanos = new long[MOST_BULK_ROUNDS];
    int rounds = 0;
    for (long start = System.nanoTime(); rounds == 0 || anotherFollows(); rounds++) {
      long before = announce(rounds + 1, MOST_BULK_ROUNDS, start);
      move(true, true, BULK_BYTES);
      bulkNanos[rounds] = System.nanoTime() - before;
    }
    // A low quantile passes over the cold start and the time slices of other threads.
    double latency = quantile(tripNanos, 0, pings, 0.1) / 2;
    double message = Math.min(latency, quantile(sendNanos, 0, pings, 0.1));
    double bulk = quantile(bulkNanos, 1, rounds, 0.5);
    return new LinkFigures(latency, message, Math.max(bulk - latency, bulk / 10) / BULK_BYTES);
  }

  /** Returns the time. */
  private long announce(int round, int mostRounds, long startNanos) {
    long now = System.nanoTime();
    boolean more = round < mostRounds && (round < LEAST_ROUNDS || now - startNanos < PHASE_NANOS);
    bytes.put(0, (byte) (more ? 1 : 0));
    return now;
  }

  private boolean anotherFollows() {
    return bytes.get(leads ? 0 : BULK_BYTES) == 1;
  }

  private void move(boolean sends, boolean receives, int count) {
    if (sends) {
      add(true, memory.address(), count);
    }
    if (receives) {
      add(false, memory.address() + BULK_BYTES, count);
    }
    try {
      engine.run(batch);
    } finally {
      batch.drop();
    }
  }

  /** On the collectives' own lane, which is idle, so that no other link has to open. */
  private void add(boolean sends, long address, int count) {
    Message message = batch.spareMessage();
    message.set(sends, peer, 0, ElementType.INT8, count);
    message.region().holdNative(address, count, null);
    batch.addMessage();
  }

  private static double quantile(long[] samples, int from, int to, double share) {
    Arrays.sort(samples, from, to);
    return Math.max(1, (double) samples[from + (int) ((to - from - 1) * share)]);
  }

  @Override
  public void close() {
    memory.close();
  }
}
