package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.Slice;
import io.jccl.internal.schedule.Steps;
import java.util.Collections;
import java.util.List;

/** Talks to all peers at once: one step a phase, over p - 1 links. */
class Fullmesh implements Algorithm {

  @Override
  public Steps reduceScatter(Group mesh, List<Slice> slices) {
    Steps steps = new Steps();
    Steps.Step step = steps.step();
    for (int distance = 1; distance < mesh.size(); distance++) {
      step.send(mesh.rankAhead(distance), slices.get(mesh.ahead(distance)))
          .receiveReduce(mesh.rankAhead(distance), slices.get(mesh.self()));
    }
    return steps;
  }

  @Override
  public Steps broadcast(Group mesh, Slice vector, int rootMember) {
    List<Slice> slices = vector.split(mesh.size());
    return fromRoot(mesh, slices, rootMember).then(allGather(mesh, slices));
  }

  /** The root hands slice j to member j. */
  final Steps fromRoot(Group mesh, List<Slice> slices, int rootMember) {
    Steps steps = new Steps();
    Steps.Step step = steps.step();
    if (mesh.self() != rootMember) {
      step.receive(mesh.rankOf(rootMember), slices.get(mesh.self()));
      return steps;
    }
    for (int distance = 1; distance < mesh.size(); distance++) {
      step.send(mesh.rankAhead(distance), slices.get(mesh.ahead(distance)));
    }
    return steps;
  }

  /**
   * The form for small messages, where every member's slice is the whole vector: a single step, for
   * p / 2 times the bytes.
   */
  static final class OneRound extends Fullmesh {
    @Override
    public int blocks(int members) {
      return 1;
    }

    @Override
    public Steps allReduce(Group mesh, Slice vector) {
      return reduceScatter(mesh, Collections.nCopies(mesh.size(), vector));
    }

    @Override
    public Steps broadcast(Group mesh, Slice vector, int rootMember) {
      return fromRoot(mesh, Collections.nCopies(mesh.size(), vector), rootMember);
    }
  }
}
