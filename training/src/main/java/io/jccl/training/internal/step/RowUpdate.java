package io.jccl.training.internal.step;

import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.presets.HostKernels;
import io.jccl.presets.UpdateKernels;
import io.jccl.training.internal.model.EmbeddingTable;
import io.jccl.training.internal.model.UpdateRule.Formula;
import io.jccl.training.internal.step.FusedOptimizer.Operands;
import io.jccl.training.internal.step.FusedOptimizer.RuledRange;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Updates only the rows of a sparse table that a step can change, with the bits that an update of
 * the whole table would give. Those are the rows that the step has used, and the <i>moving</i>
 * rows, whose optimizer state decays, as Adam's does once a row has been used. Regularisation
 * changes every row.
 */
final class RowUpdate {
  /**
   * The kernel takes rows of about so many values at a time, so that their copies stay in the
   * cache.
   */
  private static final int TILE_LENGTH = 1 << 14;

  /**
   * A row costs about so many times as much by itself as in a pass over the table. If the table is
   * stored by column, each of a row's values lies in a cache line of its own.
   */
  private static final int COST_BY_ROW = 4;

  private static final int COST_BY_COLUMN = 24;

  private final SparseGradient sparse;
  private final EmbeddingTable table;
  private final ElementType type;
  private final Buffer gradient;
  private final Buffer weights;
  private final List<Buffer> planes;
  private final boolean stateDecays;
  private final int mostRows;

  /**
   * The moving rows are found only in the first step, since a checkpoint may overwrite the state
   * before it.
   */
  private @Nullable BitSet moving;

  /**
   * Once this is set, every step passes over the whole table, since a moving row never comes to
   * rest.
   */
  private boolean tooManyMove;

  /**
   * {@code range} is the whole table, and {@code threads} is how many a pass over all of it would
   * use.
   */
  RowUpdate(SparseGradient sparse, RuledRange range, Operands operands, int threads) {
    this.sparse = sparse;
    table = sparse.table();
    type = operands.type();
    long offset = table.start() * type.bytes();
    gradient = tableAt(operands.ownGradient() + offset);
    weights = tableAt(operands.weights()[0] + offset);
    Formula formula = range.rule().formula();
    planes =
        IntStream.range(0, formula.planes())
            .mapToObj(plane -> tableAt(range.state() + plane * range.planeBytes()))
            .toList();
    stateDecays = !planes.isEmpty() && formula != Formula.ADAGRAD;
    mostRows = table.rows() / (table.byColumn() ? COST_BY_COLUMN : COST_BY_ROW) / threads;
  }

  private Buffer tableAt(long address) {
    return Buffer.wrap(address, type, table.length());
  }

  /** Takes the step and returns true, unless a pass over the whole table is needed or faster. */
  boolean tryApply(KernelCall call) {
    if (tooManyMove || call.regularises) {
      tooManyMove = stateDecays;
      return false;
    }
    long[] rows = stateDecays ? movingRows() : sparse.summedRows();
    if (rows.length > mostRows) {
      tooManyMove = stateDecays;
      return false;
    }
    int tileRows = Math.max(1, TILE_LENGTH / table.width());
    long tileLength = (long) Math.min(tileRows, rows.length) * table.width();
    try (Buffer scratch = Buffer.allocate(type, (2 + planes.size()) * tileLength)) {
      for (int first = 0; first < rows.length; first += tileRows) {
        apply(
            call,
            Arrays.copyOfRange(rows, first, Math.min(rows.length, first + tileRows)),
            scratch);
      }
    }
    return true;
  }

  private long[] movingRows() {
    if (moving == null) {
      moving = new BitSet();
      for (Buffer plane : planes) {
        add(table.nonZeroRows(plane), moving);
      }
    }
    add(sparse.summedRows(), moving);
    return moving.stream().asLongStream().toArray();
  }

  private static void add(long[] rows, BitSet set) {
    LongStream.of(rows).forEach(row -> set.set((int) row));
  }

  /** Copies the rows to the scratch memory, runs the kernel there, and copies the results back. */
  private void apply(KernelCall call, long[] rows, Buffer scratch) {
    long length = (long) rows.length * table.width();
    List<Buffer> tables = Stream.concat(Stream.of(gradient, weights), planes.stream()).toList();
    long[] packed = new long[tables.size()];
    for (int i = 0; i < packed.length; i++) {
      Buffer part = scratch.slice(i * length, length);
      table.gather(tables.get(i), rows, part);
      packed[i] = part.address();
    }
    long lastPlane = packed[packed.length - 1];
    UpdateKernels.update(
        HostKernels.bestInstructionSet(),
        type.ordinal(),
        call.kernel.ordinal(),
        call.coefficients,
        new long[] {packed[0]},
        1,
        new long[] {packed[1]},
        1,
        0,
        length,
        planes.size() == 2 ? packed[2] : lastPlane,
        lastPlane);
    for (int i = 1; i < packed.length; i++) {
      table.scatter(tables.get(i), rows, scratch.slice(i * length, length));
    }
  }
}
