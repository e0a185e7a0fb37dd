package io.jccl.internal.verify;

import io.jccl.internal.schedule.Averaging;
import io.jccl.internal.schedule.Operand;
import io.jccl.internal.schedule.Operand.User;
import io.jccl.internal.schedule.Schedule;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * Proves that the schedules of all ranks together do what their operator promises, for any counts:
 * each input reaches each output exactly once, no input is written out of place, every message is
 * read as the block that it is, nothing deadlocks, and all ranks reduce a block in the same order.
 * It does so in place and out of place, with and without zero-copy sends, and as an average.
 */
public final class Verifier {
  private final List<Schedule> schedules;
  private final int scalings;
  private final List<Term> inputs;
  private final Map<Integer, Term> results = new HashMap<>();

  private Verifier(List<Schedule> schedules, int scalings) {
    this.schedules = schedules;
    this.scalings = scalings;
    this.inputs = IntStream.range(0, schedules.size()).mapToObj(Term::input).toList();
  }

  /**
   * Returns the first fault in the schedules, which are in rank order, or empty if they are right.
   */
  public static Optional<String> violation(List<Schedule> schedules) {
    try {
      new Verifier(schedules, 0).prove();
      if (canAverage(schedules)) {
        proveAverage(schedules);
      }
      return Optional.empty();
    } catch (Violation violation) {
      return Optional.of(Objects.requireNonNull(violation.getMessage()));
    }
  }

  /** Returns the expression that each block ends as, such as {@code ((x1 + x2) + x0)}. */
  public static Map<Integer, String> results(List<Schedule> schedules) {
    Verifier verifier = new Verifier(schedules, 0);
    verifier.prove();
    Map<Integer, String> texts = new TreeMap<>();
    verifier.results.forEach((block, term) -> texts.put(block, term.toString()));
    return texts;
  }

  private static boolean canAverage(List<Schedule> sums) {
    boolean usesNetwork =
        sums.stream()
            .flatMap(sum -> sum.ops().stream())
            .anyMatch(op -> op.target() instanceof Operand.Wire wire && wire.isNetwork());
    return sums.get(0).operator().reduces() && sums.size() > 1 && !usesNetwork;
  }

  private static void proveAverage(List<Schedule> sums) {
    try {
      new Verifier(sums.stream().map(Averaging::of).toList(), 1).prove();
    } catch (Violation violation) {
      throw new Violation("as an average, %s", String.valueOf(violation.getMessage()));
    }
  }

  private void prove() {
    WellFormed.check(schedules);
    List<Node> nodes = Node.allOf(schedules);
    // An average runs only with zero-copy: it has the same sends as its sum, and zero-copy only
    // adds waits.
    for (boolean zeroCopy : scalings == 0 ? List.of(false, true) : List.of(true)) {
      run(nodes, false, zeroCopy);
      if (schedules.get(0).operator().runsInPlace()) {
        run(nodes, true, zeroCopy);
      }
    }
  }

  private void run(List<Node> nodes, boolean inPlace, boolean zeroCopy) {
    List<SymbolicMemory> memories =
        schedules.stream()
            .map(own -> new SymbolicMemory(own, inPlace, inputs.get(own.rank())))
            .toList();
    try {
      new Run(nodes, memories, zeroCopy).complete();
      schedules.forEach(schedule -> checkOutput(schedule, memories.get(schedule.rank())));
    } catch (Violation violation) {
      throw new Violation(
          "%s (%s place, %s zero-copy)",
          String.valueOf(violation.getMessage()),
          inPlace ? "in" : "out of",
          zeroCopy ? "with" : "without");
    }
  }

  private void checkOutput(Schedule schedule, SymbolicMemory memory) {
    for (int i = 0; i < schedule.output().count(); i++) {
      for (int block : schedule.partition().blocksOf(schedule.output().get(i)).stream().toArray()) {
        for (int pass = 0; pass < Run.PASSES; pass++) {
          checkResult(schedule, block, memory.read(block, User.OUTPUT, pass));
        }
      }
    }
  }

  /** A share that is not reduced is in one rank's input only, so any one input is the right one. */
  private void checkResult(Schedule schedule, int block, Term term) {
    int rank = schedule.rank();
    if (!term.repeated.isEmpty()) {
      throw new Violation(
          "block %d on rank %d has the input of ranks %s twice", block, rank, term.repeated);
    }
    if (schedule.operator().reduces() && term.ranks.cardinality() < schedule.ranks()) {
      BitSet lost = (BitSet) term.ranks.clone();
      lost.flip(0, schedule.ranks());
      throw new Violation("block %d on rank %d lacks the input of ranks %s", block, rank, lost);
    }
    if (term.minScalings != scalings || term.maxScalings != scalings) {
      throw new Violation("block %d on rank %d is scaled wrongly: %s", block, rank, term);
    }
    Term elsewhere = results.putIfAbsent(block, term);
    if (elsewhere != null && !elsewhere.equals(term)) {
      throw new Violation(
          "block %d is reduced in another order on rank %d: %s, not %s",
          block, rank, term, elsewhere);
    }
  }
}
