package io.jccl.demo;

import io.jccl.internal.settings.Settings;
import java.io.Serializable;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** What a scan finds in one column: enough to tell its type, or to name the cell that is wrong. */
final class ColumnStats implements Serializable {
  private static final long serialVersionUID = 1;

  /** This limits the classes of a label, and the values of a text column. */
  static final int MAX_VALUES = 1000;

  record Cell(long row, String text) implements Serializable {
    @Override
    public String toString() {
      return "%s in data row %d".formatted(text.isEmpty() ? "no value" : Settings.quote(text), row);
    }
  }

  /** Counts the rows of each value, and stops once there are too many values. */
  final TreeMap<String, Long> values = new TreeMap<>();

  /** Holds, for each notation, the first cell that is no number in it. */
  final Map<Notation, Cell> firstNonNumber = new EnumMap<>(Notation.class);

  /**
   * Counts the cells that are numbers only with a decimal comma, less those that are numbers only
   * with a decimal point.
   */
  long votesForComma;

  /** Whether any cell is meant as a number, which makes every cell of text a mistake. */
  boolean numeric;

  @Nullable Cell firstBlank;
  @Nullable Cell firstFilled;

  /** The first cell, such as 1.234, that is a different number in each notation. */
  @Nullable Cell firstAmbiguous;

  void add(Cell cell) {
    String text = cell.text();
    if (text.isEmpty()) {
      firstBlank = Objects.requireNonNullElse(firstBlank, cell);
      return;
    }
    firstFilled = Objects.requireNonNullElse(firstFilled, cell);
    if (values.size() <= MAX_VALUES) {
      values.merge(text, 1L, Long::sum);
    }
    double point = parse(cell, Notation.POINT);
    double comma = parse(cell, Notation.COMMA);
    if (point < comma || point > comma) {
      firstAmbiguous = Objects.requireNonNullElse(firstAmbiguous, cell);
    }
    numeric =
        numeric || !Double.isNaN(point) || !Double.isNaN(comma) || hasDigitsButNoLetters(text);
  }

  private double parse(Cell cell, Notation notation) {
    double value = notation.parse(cell.text());
    if (Double.isNaN(value)) {
      firstNonNumber.putIfAbsent(notation, cell);
      votesForComma += notation == Notation.POINT ? 1 : -1;
    }
    return value;
  }

  /** A cell such as $5, 12% or a date is a quantity, which a one-hot encoding would lose. */
  private static boolean hasDigitsButNoLetters(String text) {
    return text.codePoints().anyMatch(Character::isDigit)
        && text.codePoints().noneMatch(Character::isLetter);
  }
}
