package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.BlockBounds;
import io.jccl.internal.schedule.BlockSet;
import io.jccl.internal.schedule.Operand.Wire;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Steps;
import io.jccl.internal.schedule.Transfer;
import io.jccl.internal.schedule.Transfer.Kind;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

/**
 * NCCL's CollNet: an AllReduce in which the network's switches reduce across the servers.
 *
 * <p>The vector has a block for each lane to the network, and each server has a <em>head</em> rank
 * for each lane. A head reduces its block over its server, sends it to the network, receives the
 * result, and gives that to the server's other ranks. That takes 4 steps, and each server sends n
 * bytes. The members must be ordered by server, and servers may have any sizes.
 */
public final class CollNet implements Algorithm {
  /** Each lane takes a reduction group in the network, and a switch has few of those. */
  public static final int MAX_LANES = 4;

  private final Algorithm inside = new Fullmesh();
  private final List<Integer> serverSizes;
  private final int lanes;

  private CollNet(List<Integer> serverSizes, int lanes) {
    this.serverSizes = List.copyOf(serverSizes);
    this.lanes = lanes;
  }

  /** Returns the ways to run CollNet: with all lanes and, for small messages, with only one. */
  static List<NamedAlgorithm.Form> forms(List<Integer> serverSizes) {
    int lanes = lanes(serverSizes);
    NamedAlgorithm.Form main = new NamedAlgorithm.Form(new CollNet(serverSizes, lanes), "");
    return lanes == 1
        ? List.of(main)
        : List.of(main, new NamedAlgorithm.Form(new CollNet(serverSizes, 1), "one head"));
  }

  public static int lanes(List<Integer> serverSizes) {
    return Math.min(MAX_LANES, Collections.max(serverSizes));
  }

  /** Which of a server's members is its head in a lane. */
  public static int head(int lane, int serverSize) {
    return lane % serverSize;
  }

  @Override
  public BlockBounds vectorBounds(Operator operator, int members) {
    return BlockBounds.even(lanes);
  }

  @Override
  public Steps allReduce(RankGroup group, BlockSet vector) {
    RankGroup server = serverOf(group);
    List<BlockSet> parts =
        IntStream.range(0, server.size())
            .mapToObj(
                member ->
                    BlockSet.concat(
                        lanesOf(member, server)
                            .mapToObj(lane -> vector.part(lane, lane + 1))
                            .toList()))
            .toList();
    boolean hasLocalPeers = group.size() > serverSizes.size();
    Steps steps = hasLocalPeers ? inside.reduceScatter(server, parts) : new Steps();
    for (Kind kind : List.of(Kind.SEND, Kind.RECEIVE)) {
      Steps.Step step = steps.step();
      lanesOf(server.self(), server)
          .forEach(
              lane ->
                  step.add(new Transfer(kind, Wire.NETWORK, lane, vector.part(lane, lane + 1))));
    }
    return hasLocalPeers ? steps.then(inside.allGather(server, parts)) : steps;
  }

  private IntStream lanesOf(int member, RankGroup server) {
    return IntStream.range(0, lanes).filter(lane -> head(lane, server.size()) == member);
  }

  private RankGroup serverOf(RankGroup group) {
    int first = 0;
    int server = 0;
    while (first + serverSizes.get(server) <= group.self()) {
      first += serverSizes.get(server++);
    }
    return group.range(first, serverSizes.get(server));
  }
}
