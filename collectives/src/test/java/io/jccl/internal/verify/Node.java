package io.jccl.internal.verify;

import io.jccl.internal.schedule.Dataflow;
import io.jccl.internal.schedule.Op;
import io.jccl.internal.schedule.Operand.Wire;
import io.jccl.internal.schedule.Schedule;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** One op of one rank, with the ops that it waits for on its own rank and on its peers. */
final class Node {
  /** Numbers the nodes of all ranks from 0. */
  final int id;

  final int rank;
  final Op op;
  final boolean allowsZeroCopy;
  List<Node> predecessors = List.of();
  List<Node> scratchUsers = List.of();
  @Nullable Node takesTurnAfter;

  /** For a send, the ops that read it; otherwise the sends that this op reads. */
  final List<Node> partners = new ArrayList<>(1);

  /** The next op in each of this op's queues. After the last comes the first, in the next pass. */
  final List<Node> nextInQueues = new ArrayList<>(1);

  /** Counts the queues in which another op is ahead of this one. */
  int queuesBehind;

  private record Direction(int from, int to, int lane) {
    @Override
    public String toString() {
      return "from %s to %s on lane %d".formatted(nameOf(from), nameOf(to), lane);
    }

    private static String nameOf(int end) {
      return end == Wire.NETWORK ? "the network" : "rank " + end;
    }
  }

  private record Ends(List<Node> sends, List<Node> receives) {}

  private Node(int id, int rank, Op op, boolean allowsZeroCopy) {
    this.id = id;
    this.rank = rank;
    this.op = op;
    this.allowsZeroCopy = allowsZeroCopy;
  }

  /**
   * Makes the nodes of all ranks, and checks that each message is read as the block that was sent.
   */
  static List<Node> allOf(List<Schedule> schedules) {
    List<Node> all = new ArrayList<>();
    Map<Direction, Ends> links = new LinkedHashMap<>();
    schedules.forEach(schedule -> addRank(schedule, all, links));
    links.forEach(
        (link, ends) -> {
          if (link.from() != Wire.NETWORK && link.to() != Wire.NETWORK) {
            pair(link, ends);
          }
        });
    pairThroughNetwork(links);
    return all;
  }

  /** Each rank that uses a lane of the network reads what each of them sends on it. */
  private static void pairThroughNetwork(Map<Direction, Ends> links) {
    Map<Integer, Set<Integer>> usersOfLane = new TreeMap<>();
    for (Direction link : links.keySet()) {
      if (link.from() == Wire.NETWORK || link.to() == Wire.NETWORK) {
        usersOfLane
            .computeIfAbsent(link.lane(), lane -> new TreeSet<>())
            .add(Math.max(link.from(), link.to()));
      }
    }
    Ends none = new Ends(List.of(), List.of());
    usersOfLane.forEach(
        (lane, users) -> {
          for (int from : users) {
            Direction up = new Direction(from, Wire.NETWORK, lane);
            for (int to : users) {
              Ends down = links.getOrDefault(new Direction(Wire.NETWORK, to, lane), none);
              pair(up, new Ends(links.getOrDefault(up, none).sends(), down.receives()));
            }
          }
        });
  }

  private static void addRank(Schedule schedule, List<Node> all, Map<Direction, Ends> links) {
    Dataflow dataflow = new Dataflow(schedule);
    int rank = schedule.rank();
    Node[] own = new Node[schedule.ops().size()];
    Arrays.setAll(
        own,
        i -> new Node(all.size() + i, rank, schedule.ops().get(i), dataflow.allowsZeroCopy(i)));
    for (int i = 0; i < own.length; i++) {
      own[i].predecessors = pick(own, dataflow.predecessors(i));
      own[i].scratchUsers = pick(own, dataflow.scratchUsers(i));
      own[i].takesTurnAfter =
          dataflow.takesTurnAfter(i) < 0 ? null : own[dataflow.takesTurnAfter(i)];
      all.add(own[i]);
    }
    for (Dataflow.Queue queue : dataflow.queues()) {
      List<Node> queued = pick(own, queue.ops());
      for (int i = 0; i < queued.size(); i++) {
        queued.get(i).nextInQueues.add(queued.get((i + 1) % queued.size()));
        queued.get(i).queuesBehind += i > 0 ? 1 : 0;
      }
      Wire wire = queue.wire();
      if (wire != null) {
        Direction link =
            queue.sends()
                ? new Direction(rank, wire.peer(), wire.lane())
                : new Direction(wire.peer(), rank, wire.lane());
        Ends ends =
            links.computeIfAbsent(link, key -> new Ends(new ArrayList<>(), new ArrayList<>()));
        (queue.sends() ? ends.sends() : ends.receives()).addAll(queued);
      }
    }
  }

  private static List<Node> pick(Node[] nodes, int[] indices) {
    Node[] picked = new Node[indices.length];
    Arrays.setAll(picked, i -> nodes[indices[i]]);
    return List.of(picked);
  }

  /** A link is a stream of bytes, so the n-th receive gets the n-th send, whatever it expects. */
  private static void pair(Direction link, Ends ends) {
    int sent = ends.sends().size();
    int received = ends.receives().size();
    for (int i = 0; i < Math.min(sent, received); i++) {
      Node send = ends.sends().get(i);
      Node receive = ends.receives().get(i);
      if (send.op.block() != receive.op.block()) {
        throw new Violation(
            "block %d %s is read as block %d", send.op.block(), link, receive.op.block());
      }
      send.partners.add(receive);
      receive.partners.add(send);
    }
    if (sent > received) {
      int block = ends.sends().get(received).op.block();
      throw new Violation("block %d %s is left over", block, link);
    }
    if (sent < received) {
      int block = ends.receives().get(sent).op.block();
      throw new Violation("block %d %s is awaited but never sent", block, link);
    }
  }

  /** Returns the sends that feed one of this op's sources: one, or all that the network reduces. */
  List<Node> sendersOn(Wire wire) {
    List<Node> senders = new ArrayList<>(1);
    for (Node send : partners) {
      Wire target = (Wire) send.op.target();
      if (target.lane() == wire.lane()
          && (target.isNetwork() ? Wire.NETWORK : send.rank) == wire.peer()) {
        senders.add(send);
      }
    }
    return senders;
  }

  @Override
  public String toString() {
    return "rank %d in step %d with block %d (%s to %s)"
        .formatted(rank, op.step(), op.block(), op.sources(), op.target());
  }
}
