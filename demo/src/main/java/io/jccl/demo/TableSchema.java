package io.jccl.demo;

import static io.jccl.demo.ColumnStats.MAX_VALUES;
import static io.jccl.internal.settings.Settings.quote;

import java.io.Serializable;
import java.text.Normalizer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.apache.commons.lang3.StringUtils;

/**
 * Decides from a table's statistics which columns hold numbers, which hold text, and what the
 * classes are. Where it would have to guess, it throws a {@link BadTableException} that names the
 * cell.
 */
final class TableSchema implements Serializable {
  private static final long serialVersionUID = 1;
  private static final int MIN_ROWS = 10;

  private final List<String> names;
  private final transient TableStats stats;
  private final transient Consumer<String> notes;
  private final Notation notation;
  private final int label;

  /** The columns of numbers are sorted by name, so that their order in the file changes nothing. */
  final List<Integer> numberColumns = new ArrayList<>();

  /** The columns of text are sorted by name too, and each comes with its sorted values. */
  final Map<Integer, String[]> textColumns = new LinkedHashMap<>();

  final List<String> classes = new ArrayList<>();
  private final Map<String, Integer> classOfCell = new HashMap<>();

  TableSchema(
      List<String> names,
      TableStats stats,
      String labelName,
      boolean commaMayBeDecimal,
      Consumer<String> notes) {
    this.names = names;
    this.stats = stats;
    this.notes = notes;
    label = labelColumn(labelName);
    if (stats.rows < MIN_ROWS) {
      throw new BadTableException(
          "the file has %d data rows, and the demo needs at least %d", stats.rows, MIN_ROWS);
    }
    List<Integer> used = featureColumns();
    notation = notationOf(used, commaMayBeDecimal);
    used.forEach(this::addFeature);
    findClasses();
  }

  /** Names the network's inputs: the numbers, and then each value of each text column. */
  List<String> inputs() {
    List<String> inputs = new ArrayList<>(numberColumns.stream().map(names::get).toList());
    textColumns.forEach(
        (column, values) ->
            List.of(values).forEach(value -> inputs.add(names.get(column) + " = " + value)));
    return inputs;
  }

  double[] numbersOf(String[] row) {
    return numberColumns.stream().mapToDouble(column -> notation.parse(row[column])).toArray();
  }

  double classOf(String[] row) {
    return Objects.requireNonNull(classOfCell.get(row[label]));
  }

  private int labelColumn(String name) {
    int[] matches = Table.columnsNamed(names, name);
    if (matches.length == 0) {
      throw Table.noSuchColumn(names, name);
    }
    if (matches.length > 1) {
      throw new BadTableException(
          "%d columns are named %s. Rename all but the label.", matches.length, quote(name));
    }
    return matches[0];
  }

  private List<Integer> featureColumns() {
    List<Integer> used = new ArrayList<>();
    for (int column = 0; column < names.size(); column++) {
      boolean named = !names.get(column).isEmpty();
      ColumnStats found = stats.columns.get(column);
      if (column == label || (found.firstFilled == null && !named)) {
        continue;
      }
      if (found.firstFilled == null) {
        notes.accept(describe(column) + " has no values, and is left out");
      } else if (named) {
        used.add(column);
      } else if (found.firstBlank == null && column == 0) {
        notes.accept(describe(column) + " has no name, like a saved index, and is left out");
      } else {
        throw new BadTableException(
            "%s has no name, but has %s. Name the column, or put quotes around values that hold the separator.",
            describe(column), found.firstFilled);
      }
    }
    if (used.isEmpty()) {
      throw new BadTableException("the file has no column to learn from beside the label");
    }
    used.sort(Comparator.comparing(names::get, String.CASE_INSENSITIVE_ORDER));
    return used;
  }

  /** Picks the notation in which more of the cells are numbers. */
  private Notation notationOf(List<Integer> used, boolean commaMayBeDecimal) {
    long votesForComma = used.stream().mapToLong(i -> stats.columns.get(i).votesForComma).sum();
    for (int column : used) {
      ColumnStats found = stats.columns.get(column);
      if (votesForComma == 0 && commaMayBeDecimal && found.firstAmbiguous != null) {
        throw new BadTableException(
            "%s has %s, which may be a fraction or thousands. Save the file with commas between the columns, and decimal points.",
            describe(column), found.firstAmbiguous);
      }
    }
    return votesForComma > 0 ? Notation.COMMA : Notation.POINT;
  }

  private void addFeature(int column) {
    ColumnStats found = filled(column);
    ColumnStats.Cell wrong = found.firstNonNumber.get(notation);
    if (!found.numeric) {
      requireFewValues(column, "It looks like an id or free text: remove it.");
      noteSimilarValues(column);
      textColumns.put(column, found.values.keySet().toArray(String[]::new));
    } else if (wrong == null) {
      numberColumns.add(column);
    } else {
      throw new BadTableException(
          "%s has %s, where a plain number such as %s is expected. Correct it, or remove the row or the column.",
          describe(column), wrong, notation == Notation.POINT ? "-12.5" : "-12,5");
    }
  }

  /** Labels that are all numbers are compared by value, so 1 and 1.0 are one class. */
  private void findClasses() {
    ColumnStats found = filled(label);
    requireFewValues(label, "A classifier needs a label with few values: give --label another.");
    boolean numbers = !found.firstNonNumber.containsKey(notation);
    if (!numbers) {
      noteSimilarValues(label);
      found.values.entrySet().stream()
          .filter(value -> value.getValue() == 1)
          .limit(3)
          .forEach(
              value -> notes.accept("the class " + quote(value.getKey()) + " has only one row"));
    }
    Comparator<String> order =
        numbers ? Comparator.comparingDouble(notation::parse) : Comparator.naturalOrder();

    for (String value : found.values.keySet().stream().sorted(order).toList()) {
      if (classes.isEmpty() || order.compare(value, classes.get(classes.size() - 1)) != 0) {
        classes.add(value);
      }
      classOfCell.put(value, classes.size() - 1);
    }
    if (classes.size() == 1) {
      throw new BadTableException(
          "%s is %s in every row, so there is nothing to tell apart",
          describe(label), quote(classes.get(0)));
    }
  }

  private ColumnStats filled(int column) {
    ColumnStats found = stats.columns.get(column);
    if (found.firstBlank != null) {
      throw new BadTableException(
          "%s has %s. Fill it in, or remove the row.", describe(column), found.firstBlank);
    }
    return found;
  }

  private void requireFewValues(int column, String advice) {
    long limit = Math.min(MAX_VALUES, stats.rows / 2);
    if (stats.columns.get(column).values.size() > limit) {
      throw new BadTableException(
          "%s has more than %d different values in %d rows. %s",
          describe(column), limit, stats.rows, advice);
    }
  }

  /** Values that differ only in case or a last dot get a note, but may well be meant to differ. */
  private void noteSimilarValues(int column) {
    Map<String, String> byLetters = new HashMap<>();
    for (String value : stats.columns.get(column).values.keySet()) {
      String folded = Normalizer.normalize(value, Normalizer.Form.NFKC).toLowerCase(Locale.ROOT);
      String similar = byLetters.putIfAbsent(StringUtils.stripEnd(folded, "."), value);
      if (similar != null) {
        notes.accept(
            "%s has both %s and %s, which count as different values"
                .formatted(describe(column), quote(similar), quote(value)));
        return;
      }
    }
  }

  private String describe(int column) {
    return "column " + (names.get(column).isEmpty() ? column + 1 : quote(names.get(column)));
  }
}
