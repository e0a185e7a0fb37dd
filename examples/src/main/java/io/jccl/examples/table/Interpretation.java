package io.jccl.examples.table;

import static io.jccl.examples.table.ColumnSurvey.MAX_VALUES;
import static io.jccl.internal.settings.Settings.quote;

import io.jccl.examples.table.ColumnSurvey.Reading;
import java.text.Normalizer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.commons.lang3.StringUtils;

/** Decides from a survey what each column means, and refuses where it would have to guess. */
final class Interpretation {
  private static final int MIN_ROWS = 10;

  private final List<String> names;
  private final Survey survey;
  private final Consumer<String> notes;
  private final Notation notation;

  final int label;

  /** By name, so that the order of the file's columns changes nothing. */
  final List<Encoding> features = new ArrayList<>();

  final List<String> classes = new ArrayList<>();
  final Map<String, Integer> classOfCell = new HashMap<>();

  Interpretation(
      List<String> names,
      Survey survey,
      String labelName,
      boolean commaMayBeDecimal,
      Consumer<String> notes) {
    this.names = names;
    this.survey = survey;
    this.notes = notes;
    label = labelColumn(labelName);
    if (survey.rows < MIN_ROWS) {
      throw new BadTableException(
          "the file has %d data rows, and the demo needs at least %d", survey.rows, MIN_ROWS);
    }
    List<Integer> used = featureColumns();
    notation = notationOf(used, commaMayBeDecimal);
    used.forEach(column -> features.add(encodingOf(column)));
    findClasses();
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
      ColumnSurvey found = survey.columns.get(column);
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

  /** The notation that reads more of the numbers. */
  private Notation notationOf(List<Integer> used, boolean commaMayBeDecimal) {
    long leadOfComma = 0;
    for (int column : used) {
      ColumnSurvey found = survey.columns.get(column);
      leadOfComma += found.as(Notation.POINT).unread - found.as(Notation.COMMA).unread;
    }
    for (int column : used) {
      ColumnSurvey found = survey.columns.get(column);
      if (leadOfComma == 0 && commaMayBeDecimal && found.firstAmbiguous != null) {
        throw new BadTableException(
            "%s has %s, which may be a fraction or thousands. Save the file with commas between the columns, and decimal points.",
            describe(column), found.firstAmbiguous);
      }
    }
    return leadOfComma > 0 ? Notation.COMMA : Notation.POINT;
  }

  private Encoding encodingOf(int column) {
    ColumnSurvey found = filled(column);
    if (!found.numeric) {
      requireFewValues(column, "It looks like an id or free text: remove it.");
      noteNearTwins(column);
      return new Encoding.OneHot(column, names.get(column), List.copyOf(found.values.keySet()));
    }
    Reading reading = found.as(notation);
    if (reading.firstUnread != null) {
      throw new BadTableException(
          "%s has %s, where a plain number such as %s is expected. Correct it, or remove the row or the column.",
          describe(column), reading.firstUnread, notation == Notation.POINT ? "-12.5" : "-12,5");
    }
    return new Encoding.Scaled(
        column, names.get(column), notation, reading.numbers.mean(), reading.numbers.stdev());
  }

  /** Labels that are all numbers go by their value, so 1 and 1.0 are one class. */
  private void findClasses() {
    ColumnSurvey found = filled(label);
    requireFewValues(label, "A classifier needs a label with few values: give --label another.");
    boolean numbers = found.as(notation).firstUnread == null;
    if (!numbers) {
      noteNearTwins(label);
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

  private ColumnSurvey filled(int column) {
    ColumnSurvey found = survey.columns.get(column);
    if (found.firstBlank != null) {
      throw new BadTableException(
          "%s has %s. Fill it in, or remove the row.", describe(column), found.firstBlank);
    }
    return found;
  }

  private void requireFewValues(int column, String advice) {
    long limit = Math.min(MAX_VALUES, survey.rows / 2);
    if (survey.columns.get(column).values.size() > limit) {
      throw new BadTableException(
          "%s has more than %d different values in %d rows. %s",
          describe(column), limit, survey.rows, advice);
    }
  }

  /** They stay apart, as "a" and "A" may well be two classes. */
  private void noteNearTwins(int column) {
    Map<String, String> byLetters = new HashMap<>();
    for (String value : survey.columns.get(column).values.keySet()) {
      String folded = Normalizer.normalize(value, Normalizer.Form.NFKC).toLowerCase(Locale.ROOT);
      String twin = byLetters.putIfAbsent(StringUtils.stripEnd(folded, "."), value);
      if (twin != null) {
        notes.accept(
            "%s has both %s and %s, which count as different values"
                .formatted(describe(column), quote(twin), quote(value)));
        return;
      }
    }
  }

  private String describe(int column) {
    return "column " + (names.get(column).isEmpty() ? column + 1 : quote(names.get(column)));
  }
}
