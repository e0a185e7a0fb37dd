package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.BlockBounds;
import io.jccl.internal.schedule.BlockSet;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Steps;
import java.util.Collections;
import java.util.List;

/**
 * The direct algorithm, which HCCL calls fullmesh: each member exchanges data with all p - 1 others
 * at once. An AllReduce takes 2 steps, in which a member sends 2n (p - 1) / p bytes.
 */
class Fullmesh implements Algorithm {

  @Override
  public Steps reduceScatter(RankGroup mesh, List<BlockSet> owned) {
    Steps steps = new Steps();
    Steps.Step step = steps.step();
    for (int distance = 1; distance < mesh.size(); distance++) {
      step.send(mesh.rankAhead(distance), owned.get(mesh.ahead(distance)))
          .receiveReduce(mesh.rankAhead(distance), owned.get(mesh.self()));
    }
    return steps;
  }

  @Override
  public Steps scatter(RankGroup mesh, List<BlockSet> owned, int root) {
    Steps steps = new Steps();
    Steps.Step step = steps.step();
    if (mesh.self() != root) {
      step.receive(mesh.rankOf(root), owned.get(mesh.self()));
      return steps;
    }
    for (int distance = 1; distance < mesh.size(); distance++) {
      step.send(mesh.rankAhead(distance), owned.get(mesh.ahead(distance)));
    }
    return steps;
  }

  @Override
  public Steps allToAll(RankGroup mesh) {
    Steps steps = new Steps();
    Steps.Step step = steps.step();
    for (int distance = 1; distance < mesh.size(); distance++) {
      int peer = mesh.ahead(distance);
      step.send(mesh.rankOf(peer), mesh.blockBetween(mesh.self(), peer))
          .receive(mesh.rankOf(peer), mesh.blockBetween(peer, mesh.self()));
    }
    return steps;
  }

  /**
   * The form for small messages, also known as one-shot, in which every member owns the whole
   * vector. An AllReduce takes a single step, in which a member sends (p - 1) n bytes.
   */
  static final class OneRound extends Fullmesh {
    @Override
    public BlockBounds vectorBounds(Operator operator, int members) {
      return BlockBounds.WHOLE;
    }

    @Override
    public Steps allReduce(RankGroup mesh, BlockSet vector) {
      return reduceScatter(mesh, Collections.nCopies(mesh.size(), vector));
    }

    @Override
    public Steps broadcast(RankGroup mesh, BlockSet vector, int root) {
      return scatter(mesh, Collections.nCopies(mesh.size(), vector), root);
    }

    @Override
    public Steps reduce(RankGroup mesh, BlockSet vector, int root) {
      return broadcast(mesh, vector, root).mirroredReducing();
    }
  }
}
