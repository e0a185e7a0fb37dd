package io.jccl.examples.table;

import io.jccl.internal.settings.Settings;
import java.io.Serializable;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.apache.spark.util.StatCounter;
import org.jspecify.annotations.Nullable;

/** What one pass finds in a column: enough to encode it, or to point at the cell that is amiss. */
final class ColumnSurvey implements Serializable {
  private static final long serialVersionUID = 1;

  /** The most classes, or values of a text column. */
  static final int MAX_VALUES = 1000;

  record Cell(long row, String text) implements Serializable {
    @Override
    public String toString() {
      return "%s in data row %d".formatted(text.isEmpty() ? "no value" : Settings.quote(text), row);
    }
  }

  /** The column as one notation reads it. */
  static final class Reading implements Serializable {
    private static final long serialVersionUID = 1;

    /** Of the rows to train on, so that nothing is learnt from the others. */
    final StatCounter numbers = new StatCounter();

    long unread;
    @Nullable Cell firstUnread;
  }

  /** The rows of each value. It stops counting once there are too many values. */
  final TreeMap<String, Long> values = new TreeMap<>();

  private final Map<Notation, Reading> readings = new EnumMap<>(Notation.class);

  /** Whether any cell is meant as a number, which makes every other cell a mistake. */
  boolean numeric;

  @Nullable Cell firstBlank;
  @Nullable Cell firstFilled;
  @Nullable Cell firstAmbiguous;

  ColumnSurvey() {
    for (Notation notation : Notation.values()) {
      readings.put(notation, new Reading());
    }
  }

  Reading as(Notation notation) {
    return Objects.requireNonNull(readings.get(notation));
  }

  void add(Cell cell, boolean trainsOn) {
    String text = cell.text();
    if (text.isEmpty()) {
      firstBlank = Objects.requireNonNullElse(firstBlank, cell);
      return;
    }
    firstFilled = Objects.requireNonNullElse(firstFilled, cell);
    if (values.size() <= MAX_VALUES) {
      values.merge(text, 1L, Long::sum);
    }
    double point = read(cell, Notation.POINT, trainsOn);
    double comma = read(cell, Notation.COMMA, trainsOn);
    if (point < comma || point > comma) {
      firstAmbiguous = Objects.requireNonNullElse(firstAmbiguous, cell);
    }
    numeric = numeric || !Double.isNaN(point) || !Double.isNaN(comma) || isFigure(text);
  }

  private double read(Cell cell, Notation notation, boolean trainsOn) {
    Reading reading = as(notation);
    double value = notation.parse(cell.text());
    if (Double.isNaN(value)) {
      reading.unread++;
      reading.firstUnread = Objects.requireNonNullElse(reading.firstUnread, cell);
    } else if (trainsOn) {
      reading.numbers.merge(value);
    }
    return value;
  }

  /** Such as $5, 12% or a date: taking each for a category would lose its size. */
  private static boolean isFigure(String text) {
    return text.codePoints().anyMatch(Character::isDigit)
        && text.codePoints().noneMatch(Character::isLetter);
  }
}
