package io.jccl.internal.verify;

import io.jccl.internal.schedule.Operand;
import io.jccl.internal.schedule.Operand.Wire;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Runs all ranks' ops symbolically, by the rules of {@link io.jccl.internal.schedule.Dataflow}, on
 * links that hold one chunk and with blocks of any number of chunks.
 *
 * <p>On such links an op cannot get through a long block unless the ops at the other end of its
 * links, and its unfinished predecessors, advance with it. The closure of those ops is called a
 * <em>wave</em>. A wave can finish if all its ops are first in their queues and one chunk can get
 * through it, since every later chunk then goes the same way. So one term stands for a whole piece,
 * and the verdict holds for all sizes. Larger links and empty blocks only remove waits.
 */
final class Run {
  /** Three passes are enough for a scratch slot to be reused. */
  static final int PASSES = 3;

  private final List<Node> nodes;
  private final List<SymbolicMemory> memories;
  private final boolean zeroCopy;
  private final int[] passesDone;
  private final int[] queuesBehind;
  private final int[] lastWave;
  private final Term[] inFlight;
  private final List<List<Node>> waiters = new ArrayList<>();
  private final Deque<Node> toTry = new ArrayDeque<>();
  private int waves;

  /**
   * @param zeroCopy whether the sends that may be zero-copy are so. They then buffer nothing, and
   *     the receiver reads their source in place.
   */
  Run(List<Node> nodes, List<SymbolicMemory> memories, boolean zeroCopy) {
    this.nodes = nodes;
    this.memories = memories;
    this.zeroCopy = zeroCopy;
    passesDone = new int[nodes.size()];
    queuesBehind = new int[nodes.size()];
    lastWave = new int[nodes.size()];
    inFlight = new Term[nodes.size()];
    for (Node node : nodes) {
      queuesBehind[node.id] = node.queuesBehind;
      waiters.add(new ArrayList<>());
      toTry.add(node);
    }
  }

  /** Takes the newest work first, so that a queue gets as many passes ahead as the rules let it. */
  void complete() {
    while (!toTry.isEmpty()) {
      Node node = toTry.pop();
      if (isHead(node)) {
        tryWave(node);
      }
    }
    List<Node> stuck = nodes.stream().filter(node -> passesDone[node.id] < PASSES).toList();
    if (!stuck.isEmpty()) {
      throw deadlock(stuck.stream().filter(this::isHead).toList());
    }
  }

  private boolean isHead(Node node) {
    return queuesBehind[node.id] == 0 && passesDone[node.id] < PASSES;
  }

  private void tryWave(Node first) {
    int pass = passesDone[first.id];
    List<Node> wave = new ArrayList<>();
    waves++;
    join(wave, List.of(first), pass);
    for (int i = 0; i < wave.size(); i++) {
      Node node = wave.get(i);
      Node obstacle = obstacleTo(node, pass);
      if (obstacle != null) {
        waiters.get(obstacle.id).add(first);
        return;
      }
      join(wave, node.predecessors, pass);
      join(wave, node.partners, pass);
    }
    passOneChunk(wave, pass);
    for (Node node : wave) {
      queuesBehind[node.id] += node.nextInQueues.size();
      wake(node);
      for (Node next : node.nextInQueues) {
        if (--queuesBehind[next.id] == 0) {
          wake(next);
          toTry.push(next);
        }
      }
    }
  }

  private void join(List<Node> wave, List<Node> others, int pass) {
    for (Node other : others) {
      if (passesDone[other.id] <= pass && lastWave[other.id] != waves) {
        lastWave[other.id] = waves;
        wave.add(other);
      }
    }
  }

  private @Nullable Node obstacleTo(Node node, int pass) {
    if (passesDone[node.id] < pass || !isHead(node)) {
      return node;
    }
    for (Node user : node.scratchUsers) {
      if (passesDone[user.id] < pass - 1) {
        return user;
      }
    }
    Node before = node.takesTurnAfter;
    return before != null && passesDone[before.id] < PASSES ? before : null;
  }

  private void wake(Node changed) {
    waiters.get(changed.id).forEach(toTry::push);
    waiters.get(changed.id).clear();
  }

  private void passOneChunk(List<Node> wave, int pass) {
    List<Node> left = new ArrayList<>(wave);
    Collections.reverse(left);
    while (!left.isEmpty()) {
      for (Node node : left) {
        if (passesDone[node.id] == pass && !isZeroCopy(node) && canRun(node, pass)) {
          execute(node, pass);
        }
      }
      if (!left.removeIf(node -> passesDone[node.id] > pass)) {
        throw deadlock(left);
      }
    }
  }

  private boolean isZeroCopy(Node node) {
    return zeroCopy && node.allowsZeroCopy;
  }

  private boolean canRun(Node node, int pass) {
    for (Node predecessor : node.predecessors) {
      if (passesDone[predecessor.id] <= pass) {
        return false;
      }
    }
    if (!node.op.sends()) {
      for (Node send : node.partners) {
        if (isZeroCopy(send) ? !canRun(send, pass) : passesDone[send.id] <= pass) {
          return false;
        }
      }
    }
    return true;
  }

  private void execute(Node node, int pass) {
    Term result = null;
    for (Operand source : node.op.sources()) {
      Term term =
          source instanceof Wire wire
              ? receive(node.sendersOn(wire), pass)
              : memories.get(node.rank).read(node.op.block(), source, pass);
      result = result == null ? term : result.fold(term);
    }
    Term value = node.op.divides() ? divided(node, Objects.requireNonNull(result)) : result;
    if (node.op.sends()) {
      inFlight[node.id] = value;
    } else {
      memories.get(node.rank).write(node.op, pass, Objects.requireNonNull(value));
    }
    passesDone[node.id]++;
  }

  private Term divided(Node node, Term sum) {
    if (sum.ranks.cardinality() < memories.size()) {
      throw new Violation("%s divides %s, which is not the whole sum", node, sum);
    }
    return sum.scaled();
  }

  /** A network reduces in an order of its own, which is taken to be the same for all ranks. */
  private Term receive(List<Node> sends, int pass) {
    Term result = null;
    for (Node send : sends) {
      if (isZeroCopy(send)) {
        execute(send, pass);
      }
      result = result == null ? inFlight[send.id] : result.fold(inFlight[send.id]);
    }
    return Objects.requireNonNull(result);
  }

  private static Violation deadlock(List<Node> stuck) {
    return new Violation("deadlock: these wait for ever: %s", stuck.stream().limit(8).toList());
  }
}
