package io.jccl.transports.ib;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.presets.HostKernels;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;

/**
 * A fabric in memory that takes every liberty of the manual: queue pairs overtake each other, a
 * source is read late, and its completion comes later still. What is written to a dma-buf shows
 * only once the adapter has read from it. It refuses what an adapter would.
 */
final class ModelVerbs implements Verbs {
  private static final int EBADF = 9;
  private static final int ENOMEM = 12;
  private static final int FLUSHED = 5;
  private static final int RETRIES_EXCEEDED = 12;

  private record Range(long address, long bytes) {}

  private record WorkRequest(
      int opcode,
      int id,
      long local,
      int localKey,
      int bytes,
      long remote,
      int remoteKey,
      int immediate) {}

  private static final class Pair {
    final Queue<WorkRequest> unsent = new ArrayDeque<>();
    final Queue<WorkRequest> unacknowledged = new ArrayDeque<>();
    final Queue<Integer> receives = new ArrayDeque<>();
    Queue<int[]> completions;
    int depth;
    long peer;
    int[] path;
    boolean broken;
  }

  private final Random random = new Random(8);
  private final Map<Long, Range> regions = new HashMap<>();
  private final Map<Long, Queue<int[]>> queues = new HashMap<>();
  private final Map<Long, Pair> pairs = new HashMap<>();
  private final Map<Long, List<Runnable>> unflushedByDmaBuf = new HashMap<>();
  private final List<Pair> busy = new ArrayList<>();
  private long handles;
  private int domains;
  private boolean cut;

  /** From now on no packet gets through. */
  synchronized void cut() {
    cut = true;
  }

  synchronized int openHandles() {
    return domains + regions.size() + queues.size() + pairs.size();
  }

  @Override
  public synchronized long openDomain(String adapter) {
    domains++;
    return ++handles;
  }

  @Override
  public synchronized void closeDomain(long domain) {
    domains--;
  }

  @Override
  public int queryPort(long domain, int port, int[] values) {
    values[0] = 40 + port;
    values[1] = 6 - port;
    return 0;
  }

  @Override
  public synchronized long registerMemory(long domain, long address, long bytes) {
    regions.put(++handles, new Range(address, bytes));
    return handles;
  }

  @Override
  public synchronized long registerDmaBuf(long domain, int fd, long address, long bytes) {
    if (fd < 0) {
      return -EBADF;
    }
    long region = registerMemory(domain, address, bytes);
    unflushedByDmaBuf.put(region, new ArrayList<>());
    return region;
  }

  @Override
  public int localKey(long region) {
    return (int) region;
  }

  @Override
  public int remoteKey(long region) {
    return (int) -region;
  }

  @Override
  public synchronized void deregister(long region) {
    assertThat(regions.remove(region)).isNotNull();
  }

  @Override
  public synchronized long createCompletionQueue(long domain, int entries) {
    queues.put(++handles, new ArrayDeque<>());
    return handles;
  }

  @Override
  public synchronized void destroyCompletionQueue(long queue) {
    queues.remove(queue);
  }

  @Override
  public synchronized long createPair(long domain, long queue, int port, int sends, int receives) {
    Pair pair = new Pair();
    pair.completions = queues.get(queue);
    pair.depth = sends;
    pairs.put(++handles, pair);
    return handles;
  }

  @Override
  public int pairNumber(long pair) {
    return (int) pair;
  }

  @Override
  public synchronized void destroyPair(long pair) {
    busy.remove(pairs.remove(pair));
  }

  @Override
  public synchronized int connect(long pair, int peerPair, byte[] peerGid, int[] path) {
    pairs.get(pair).peer = peerPair;
    pairs.get(pair).path = path;
    return 0;
  }

  @Override
  public synchronized int queryPath(long pair, int[] path) {
    System.arraycopy(pairs.get(pair).path, 0, path, 0, path.length);
    return 0;
  }

  @Override
  public synchronized int post(
      long handle,
      int opcode,
      int id,
      long local,
      int localKey,
      int bytes,
      long remote,
      int remoteKey,
      int immediate) {
    Pair pair = pairs.get(handle);
    if (pair.unsent.size() + pair.unacknowledged.size() == pair.depth) {
      return -ENOMEM;
    }
    pair.unsent.add(
        new WorkRequest(opcode, id, local, localKey, bytes, remote, remoteKey, immediate));
    if (!busy.contains(pair)) {
      busy.add(pair);
    }
    return 0;
  }

  @Override
  public synchronized int postReceive(long pair, int id) {
    pairs.get(pair).receives.add(id);
    return 0;
  }

  /** Any poll moves any pair, as adapters need no help from their hosts. */
  @Override
  public synchronized int poll(long queue, long target, int most) {
    for (int steps = random.nextInt(8); steps > 0 && !busy.isEmpty(); steps--) {
      step(busy.get(random.nextInt(busy.size())));
    }
    Queue<int[]> completions = queues.get(queue);
    int count = Math.min(most, completions.size());
    if (count > 0) {
      ByteBuffer out = HostKernels.bufferAt(target, 16 * count).order(ByteOrder.nativeOrder());
      for (int i = 0; i < count; i++) {
        out.position(16 * i).asIntBuffer().put(completions.remove());
      }
    }
    return count;
  }

  private void step(Pair pair) {
    if (pair.unacknowledged.isEmpty() || (!pair.unsent.isEmpty() && random.nextInt(3) > 0)) {
      deliver(pair, pair.unsent.remove());
    } else {
      acknowledge(pair, pair.unacknowledged.remove());
    }
    if (pair.unsent.isEmpty() && pair.unacknowledged.isEmpty()) {
      busy.remove(pair);
    }
  }

  private void deliver(Pair pair, WorkRequest request) {
    Pair peer = pairs.get(pair.peer);
    if (peer == null || cut) {
      while (!pair.unacknowledged.isEmpty()) {
        acknowledge(pair, pair.unacknowledged.remove());
      }
      pair.completions.add(
          new int[] {request.id, pair.broken ? FLUSHED : RETRIES_EXCEEDED, 0, 0x81});
      pair.broken = true;
      return;
    }
    if (request.bytes > 0) {
      checkKey(request.localKey, request.local, request.bytes);
      checkKey(-request.remoteKey, request.remote, request.bytes);
      move(request);
    }
    if (request.opcode == WRITE_WITH_IMMEDIATE) {
      peer.completions.add(new int[] {peer.receives.remove(), 0, request.immediate, 0});
    }
    pair.unacknowledged.add(request);
  }

  private void move(WorkRequest request) {
    List<Runnable> unflushed = unflushedByDmaBuf.get((long) -request.remoteKey);
    if (request.opcode == READ) {
      if (unflushed != null) {
        unflushed.forEach(Runnable::run);
        unflushed.clear();
      }
      HostKernels.copy(request.local, request.remote, request.bytes);
    } else if (unflushed == null) {
      HostKernels.copy(request.remote, request.local, request.bytes);
    } else {
      byte[] held = new byte[request.bytes];
      HostKernels.bufferAt(request.local, held.length).get(held);
      unflushed.add(() -> HostKernels.bufferAt(request.remote, held.length).put(held));
    }
  }

  private static void acknowledge(Pair pair, WorkRequest request) {
    if (request.opcode != WRITE) {
      pair.completions.add(new int[] {request.id, 0, 0, 0});
    }
  }

  private void checkKey(long key, long address, int bytes) {
    Range range = regions.get(key);
    if (range == null || address < range.address || address + bytes > range.address + range.bytes) {
      throw new AssertionError("%s bytes at %s are not in %s".formatted(bytes, address, range));
    }
  }

  @Override
  public String statusText(int status) {
    return status == RETRIES_EXCEEDED ? "transport retry counter exceeded" : "flushed";
  }
}
