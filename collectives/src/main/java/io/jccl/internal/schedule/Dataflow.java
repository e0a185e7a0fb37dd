package io.jccl.internal.schedule;

import io.jccl.internal.schedule.Operand.Scratch;
import io.jccl.internal.schedule.Operand.Wire;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The rules by which the ops of a schedule may overlap, which the engines and the verifier share.
 * An op is named by its index in the schedule.
 *
 * <p>A call runs in <em>passes</em>. Each pass goes through the schedule once, over the next
 * <em>piece</em> of every block. An op may work on a byte of its block once all of this holds:
 *
 * <ol>
 *   <li>The op is first in each {@link Queue} that it is in. A queue runs its ops in order, pass by
 *       pass, whatever pass the other queues are in.
 *   <li>Each of its {@link #predecessors} is past that byte.
 *   <li>Each of its {@link #scratchUsers} has finished the pass before the previous one, since a
 *       scratch slot holds two pieces.
 *   <li>The op that it {@link #takesTurnAfter}, if any, has finished all passes.
 * </ol>
 */
public final class Dataflow {
  private static final int[] NONE = {};

  /** A rank may need a scratch slot for each rank, so pieces shrink as the rank count grows. */
  private static final long PIECE_BUDGET_BYTES = 4 << 20;

  private static final long MIN_PIECE_BYTES = 16 << 10;
  private static final long MAX_PIECE_BYTES = 1 << 20;

  /** The ops that send on one link, or that receive on one. A null wire marks the local ops. */
  public record Queue(@Nullable Wire wire, boolean sends, int[] ops) {}

  /**
   * The last op that wrote a block's memory, and the ops that have read it since. The input and the
   * output count as one memory, because a call may run in place.
   */
  private static final class LastAccess {
    int writer = -1;
    final List<Integer> readers = new ArrayList<>();
  }

  private final List<Op> ops;
  private final int[][] predecessors;
  private final int[][] scratchUsers;
  private final boolean[] allowsZeroCopy;
  private final int[] takesTurnAfter;
  private final List<Queue> queues = new ArrayList<>();

  public Dataflow(Schedule schedule) {
    ops = schedule.ops();
    predecessors = new int[ops.size()][];
    scratchUsers = new int[ops.size()][];
    allowsZeroCopy = new boolean[ops.size()];
    takesTurnAfter = new int[ops.size()];
    findPredecessors();
    findScratchUsers();
    fillQueues();
    findTurns(schedule.takesTurns());
  }

  /** Returns how many bytes of each block one pass covers, which is a power of two. */
  public static long pieceBytes(int ranks) {
    long perRank = Long.highestOneBit(PIECE_BUDGET_BYTES / ranks);
    return Math.max(MIN_PIECE_BYTES, Math.min(MAX_PIECE_BYTES, perRank));
  }

  /** Sends come first, so that peers can start while this rank does its own work. */
  public List<Queue> queues() {
    return queues;
  }

  /** The earlier ops that write what this op touches, or read what it writes. */
  public int[] predecessors(int op) {
    return predecessors[op];
  }

  /** For the first op to write a scratch slot, all ops that use the slot; otherwise none. */
  public int[] scratchUsers(int op) {
    return scratchUsers[op];
  }

  /**
   * Whether a send may be zero-copy, and so wait until the peer has read its source. It may not if
   * the same step overwrites the source, since two ranks would each wait for the other to read.
   */
  public boolean allowsZeroCopy(int op) {
    return allowsZeroCopy[op];
  }

  /**
   * In a schedule that takes turns, returns the previous send of a send, or the previous receive of
   * a receive. Otherwise it returns -1.
   */
  public int takesTurnAfter(int op) {
    return takesTurnAfter[op];
  }

  private void findTurns(boolean takesTurns) {
    Arrays.fill(takesTurnAfter, -1);
    int lastSend = -1;
    int lastReceive = -1;
    for (int index = 0; takesTurns && index < ops.size(); index++) {
      if (ops.get(index).sends()) {
        takesTurnAfter[index] = lastSend;
        lastSend = index;
      } else if (ops.get(index).receives()) {
        takesTurnAfter[index] = lastReceive;
        lastReceive = index;
      }
    }
  }

  private void findPredecessors() {
    Map<Integer, LastAccess> accesses = new HashMap<>();
    for (int index = 0; index < ops.size(); index++) {
      Op op = ops.get(index);
      Set<Integer> before = new LinkedHashSet<>();
      for (Operand source : op.sources()) {
        if (!(source instanceof Wire)) {
          LastAccess access =
              accesses.computeIfAbsent(memoryOf(op, source), key -> new LastAccess());
          before.add(access.writer);
          access.readers.add(index);
        }
      }
      allowsZeroCopy[index] = op.target() instanceof Wire wire && !wire.isNetwork();
      if (!op.sends()) {
        LastAccess access =
            accesses.computeIfAbsent(memoryOf(op, op.target()), key -> new LastAccess());
        before.add(access.writer);
        for (int reader : access.readers) {
          before.add(reader);
          allowsZeroCopy[reader] &= ops.get(reader).step() != op.step();
        }
        access.writer = index;
        access.readers.clear();
      }
      before.remove(-1);
      before.remove(index);
      predecessors[index] = toArray(before);
    }
  }

  private static int memoryOf(Op op, Operand place) {
    return place instanceof Scratch scratch ? -1 - scratch.slot() : op.block();
  }

  private void findScratchUsers() {
    Map<Operand, List<Integer>> users = new HashMap<>();
    for (int index = 0; index < ops.size(); index++) {
      Set<Operand> touched = new LinkedHashSet<>(ops.get(index).sources());
      touched.add(ops.get(index).target());
      for (Operand place : touched) {
        if (place instanceof Scratch) {
          users.computeIfAbsent(place, key -> new ArrayList<>()).add(index);
        }
      }
    }
    Arrays.fill(scratchUsers, NONE);
    users.values().forEach(ofSlot -> scratchUsers[ofSlot.get(0)] = toArray(ofSlot));
  }

  private void fillQueues() {
    Map<Wire, List<Integer>> sends = new LinkedHashMap<>();
    Map<Wire, List<Integer>> receives = new LinkedHashMap<>();
    List<Integer> locals = new ArrayList<>();
    for (int index = 0; index < ops.size(); index++) {
      Op op = ops.get(index);
      if (op.target() instanceof Wire wire) {
        sends.computeIfAbsent(wire, key -> new ArrayList<>()).add(index);
      } else if (!op.receives()) {
        locals.add(index);
      }
      for (Operand source : op.sources()) {
        if (source instanceof Wire wire) {
          receives.computeIfAbsent(wire, key -> new ArrayList<>()).add(index);
        }
      }
    }
    sends.forEach((wire, queued) -> queues.add(new Queue(wire, true, toArray(queued))));
    receives.forEach((wire, queued) -> queues.add(new Queue(wire, false, toArray(queued))));
    if (!locals.isEmpty()) {
      queues.add(new Queue(null, false, toArray(locals)));
    }
  }

  private static int[] toArray(Collection<Integer> indices) {
    return indices.stream().mapToInt(Integer::intValue).toArray();
  }
}
