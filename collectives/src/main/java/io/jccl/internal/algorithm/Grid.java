package io.jccl.internal.algorithm;

/**
 * The grid of {@link NhrV1}, filled row by row. Each of the first rows may end in an <em>extra</em>
 * member, which is in no column.
 */
record Grid(int rows, int width, int extras) {
  private static final int LEAST_RAGGED_GAP = 5;

  /** As near a square as the size's factors allow, and ragged where they are far apart. */
  static Grid of(int size) {
    int side = (int) Math.sqrt(size);
    int rows = side;
    while (size % rows != 0) {
      rows--;
    }
    return size / rows - rows < LEAST_RAGGED_GAP
        ? new Grid(rows, size / rows, 0)
        : new Grid(size / side, side, size % side);
  }

  int memberAt(int row, int column) {
    return row * width + Math.min(row, extras) + column;
  }

  int rowOf(int member) {
    return member < extras * (width + 1) ? member / (width + 1) : (member - extras) / width;
  }

  /** For an extra member, the width. */
  int columnOf(int member) {
    return member - memberAt(rowOf(member), 0);
  }

  boolean isExtra(int member) {
    return columnOf(member) == width;
  }

  /** With the extra member. */
  int rowSize(int row) {
    return row < extras ? width + 1 : width;
  }

  /** What the extra members add to the steps of the phases that they join. */
  int extraSteps() {
    return extras > 0 ? 1 : 0;
  }
}
