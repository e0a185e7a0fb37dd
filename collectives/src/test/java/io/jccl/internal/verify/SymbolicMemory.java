package io.jccl.internal.verify;

import io.jccl.internal.schedule.Op;
import io.jccl.internal.schedule.Operand;
import io.jccl.internal.schedule.Operand.Scratch;
import io.jccl.internal.schedule.Operand.User;
import io.jccl.internal.schedule.Schedule;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/** One rank's buffers and scratch slots, which hold a {@link Term} for each piece of each block. */
final class SymbolicMemory {
  private final Schedule schedule;
  private final boolean inPlace;
  private final Term input;
  private final Map<Integer, Term[]> output = new HashMap<>();
  private final Term[][] scratch;

  SymbolicMemory(Schedule schedule, boolean inPlace, Term input) {
    this.schedule = schedule;
    this.inPlace = inPlace;
    this.input = input;
    this.scratch = new Term[schedule.scratchSlots()][Run.PASSES];
  }

  Term read(int block, Operand place, int pass) {
    Term term;
    if (place instanceof Scratch slot) {
      term = slot.slot() < scratch.length ? scratch[slot.slot()][pass] : null;
    } else {
      term = place == User.INPUT && !inPlace ? input : piecesOf(block)[pass];
    }
    if (term == null) {
      throw new Violation(
          "block %d is missing from %s on rank %d in pass %d", block, place, schedule.rank(), pass);
    }
    return term;
  }

  void write(Op op, int pass, Term term) {
    if (op.target() instanceof Scratch slot) {
      // A slot holds two pieces, so this piece overwrites the one from two passes before.
      for (int other = pass % 2; other < Run.PASSES; other += 2) {
        scratch[slot.slot()][other] = other == pass ? term : null;
      }
    } else {
      piecesOf(op.block())[pass] = term;
    }
  }

  private Term[] piecesOf(int block) {
    return output.computeIfAbsent(block, this::untouched);
  }

  private Term[] untouched(int block) {
    Term[] pieces = new Term[Run.PASSES];
    if (inPlace && schedule.input().contains(schedule.partition().shareOf(block))) {
      Arrays.fill(pieces, input);
    }
    return pieces;
  }
}
