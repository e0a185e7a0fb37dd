package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.Lowering;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Steps;
import io.jccl.internal.schedule.Transfer;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The main form of one algorithm over ranks in their own order, for tests to look into. */
record Flat(CollectiveSchedules collective, int ranks) {

  static Flat of(NamedAlgorithm entry, Operator operator, int ranks) {
    return of(entry, operator, List.of(ranks));
  }

  static Flat of(NamedAlgorithm entry, Operator operator, List<Integer> teams) {
    int ranks = teams.stream().mapToInt(Integer::intValue).sum();
    return of(entry.forms(operator, teams).get(0).algorithm(), operator, ranks);
  }

  static Flat of(Algorithm algorithm, Operator operator, int ranks) {
    List<Integer> members = IntStream.range(0, ranks).boxed().toList();
    return new Flat(
        new CollectiveSchedules(operator, algorithm, members, Lowering.FoldOrder.BY_RANK), ranks);
  }

  /** The number of steps, which all ranks must agree on. */
  int steps() {
    List<Integer> counts =
        IntStream.range(0, ranks).mapToObj(r -> collective.steps(r, 0).count()).distinct().toList();
    if (counts.size() > 1) {
      throw new AssertionError("the ranks count different steps: " + counts);
    }
    return counts.get(0);
  }

  /** What a rank sends to some of its peers, as a part of the vector. */
  double sent(int rank, IntPredicate peers) {
    double shares =
        collective.steps(rank, 0).list().stream()
            .flatMap(step -> step.transfers().stream())
            .filter(
                transfer -> transfer.kind() == Transfer.Kind.SEND && peers.test(transfer.peer()))
            .flatMapToInt(transfer -> transfer.blocks().stream())
            .mapToDouble(collective.partition()::weight)
            .sum();
    return collective.operator().hasOneShare() ? shares : shares / ranks;
  }

  double sent(int rank) {
    return sent(rank, peer -> true);
  }

  /** A rank's sends, step by step, as in {@code [4, 2] to 4; [3] to 3}, with - for none. */
  String sends(int rank, int root) {
    return collective.steps(rank, root).list().stream()
        .map(Flat::sends)
        .collect(Collectors.joining("; "));
  }

  private static String sends(Steps.Step step) {
    String sends =
        step.transfers().stream()
            .filter(transfer -> transfer.kind() == Transfer.Kind.SEND)
            .map(transfer -> transfer.blocks() + " to " + transfer.peer())
            .collect(Collectors.joining(" and "));
    return sends.isEmpty() ? "-" : sends;
  }
}
