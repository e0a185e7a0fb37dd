package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.BlockSet;
import io.jccl.internal.schedule.Cuts;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Steps;
import java.util.Collections;
import java.util.List;

/** Talks to all peers at once: one step a phase, over p - 1 links. */
class Fullmesh implements Algorithm {

  @Override
  public Steps reduceScatter(RankGroup mesh, List<BlockSet> slices) {
    Steps steps = new Steps();
    Steps.Step step = steps.step();
    for (int distance = 1; distance < mesh.size(); distance++) {
      step.send(mesh.rankAhead(distance), slices.get(mesh.ahead(distance)))
          .receiveReduce(mesh.rankAhead(distance), slices.get(mesh.self()));
    }
    return steps;
  }

  @Override
  public Steps scatter(RankGroup mesh, List<BlockSet> slices, int root) {
    Steps steps = new Steps();
    Steps.Step step = steps.step();
    if (mesh.self() != root) {
      step.receive(mesh.rankOf(root), slices.get(mesh.self()));
      return steps;
    }
    for (int distance = 1; distance < mesh.size(); distance++) {
      step.send(mesh.rankAhead(distance), slices.get(mesh.ahead(distance)));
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
   * The form for small messages, where every member's slice is the whole vector: a single step, for
   * p / 2 times the bytes.
   */
  static final class OneRound extends Fullmesh {
    @Override
    public Cuts vectorCuts(Operator operator, int members) {
      return Cuts.WHOLE;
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
