package io.jccl.internal.algorithm;

/**
 * The grid in which {@link NhrV1} arranges its members, row by row. Each of the first {@code
 * extras} rows ends in an <em>extra</em> member, which is in no column.
 */
record Grid(int rows, int width, int extras) {
  private static final int MIN_FACTOR_GAP_FOR_EXTRAS = 5;

  /**
   * Returns the most nearly square grid that the factors of the size allow. If they are far apart,
   * it returns a square-like grid with extra members instead.
   */
  static Grid of(int size) {
    int side = (int) Math.sqrt(size);
    int rows = side;
    while (size % rows != 0) {
      rows--;
    }
    return size / rows - rows < MIN_FACTOR_GAP_FOR_EXTRAS
        ? new Grid(rows, size / rows, 0)
        : new Grid(size / side, side, size % side);
  }

  int memberAt(int row, int column) {
    return row * width + Math.min(row, extras) + column;
  }

  int rowOf(int member) {
    return member < extras * (width + 1) ? member / (width + 1) : (member - extras) / width;
  }

  /** Returns a member's position in its row. For an extra member, that equals {@code width}. */
  int columnOf(int member) {
    return member - memberAt(rowOf(member), 0);
  }

  boolean isExtra(int member) {
    return columnOf(member) == width;
  }

  /** Counts a row's members, including its extra one. */
  int rowSize(int row) {
    return row < extras ? width + 1 : width;
  }

  /** Returns how many steps the extra members add to each phase that they take part in. */
  int extraSteps() {
    return extras > 0 ? 1 : 0;
  }
}
