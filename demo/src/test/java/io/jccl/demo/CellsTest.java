package io.jccl.demo;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What cells mean, once a file has been split into them. */
class CellsTest {
  private final List<String> notes = new ArrayList<>();

  /** Twenty rows, which repeat those given. Cells are set apart by semicolons. */
  private TableSchema interpret(String header, String... rows) {
    List<String> names = List.of(cellsOf(header));
    var table = IntStream.range(0, 20).mapToObj(i -> cellsOf(rows[i % rows.length]));
    return new TableSchema(
        names, new TableStats(names.size(), table.iterator()), "kind", true, notes::add);
  }

  private static String[] cellsOf(String row) {
    return Arrays.stream(row.split(";", -1)).map(Table::clean).toArray(String[]::new);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "-1234.5 | -1234.5",
        "-1.2345E+03 | -1234.5",
        "\u22121234.5 | -1234.5",
        "1,234.5 | 1234.5",
        "1234,5 | 1234.5",
        "1.234,5 | 1234.5",
        "1\u00a0234,5 | 1234.5",
        "1'234.5 | 1234.5",
        "\uff11\uff12.5 | 12.5",
        "0,125 | 0.125",
        "1,234,567 | 1234567",
        "+.5 | 0.5",
        "12.0 | 12"
      })
  void readsNumbersAsPeopleWriteThem(String cell, double value) {
    TableSchema schema = interpret("x;kind", cell + ";a", cell + ";b");
    assertThat(schema.numbersOf(cellsOf(cell + ";a"))).containsExactly(value);
  }

  @ParameterizedTest
  @CsvSource({
    "NaN",
    "Infinity",
    "n/a",
    "#DIV/0!",
    "about 3",
    "(3)",
    "3-",
    "1e99",
    "0x10",
    "3f",
    "kg"
  })
  void pointsAtACellThatIsNoNumber(String cell) {
    assertThatThrownBy(() -> interpret("my.x;kind", "1.5;a", "2.5;b", cell + ";a"))
        .hasMessageContaining("column \"my.x\" has \"%s\" in data row 3", cell);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "x;kind      | 1;a      | ;b      | \"x\" has no value in data row 2",
        "x;kind      | 1;a      | 2;      | \"kind\" has no value in data row 2",
        "x;kind      | $1;a     | $2;b    | \"$1\" in data row 1, where a plain number",
        "x;kind      | 1.234;a  | 7;b     | \"1.234\" in data row 1, which may be a fraction or thousands",
        "x;kind      | 1.5;a    | 2,5;b   | \"2,5\" in data row 2",
        "x;kind;     | 1;a;     | 2;5;b   | column 3 has no name, but has \"b\" in data row 2",
        "x;kind;kind | 1;a;a    | 2;b;b   | 2 columns are named \"kind\"",
        "x;kind      | 1;a      | 2;a     | is \"a\" in every row",
        "x;kind      | ;a       | ;b      | no column to learn from",
        "x;sort      | 1;a      | 2;b     | no column \"kind\""
      })
  void refusesWhatItWouldHaveToGuess(String header, String first, String second, String message) {
    assertThatThrownBy(() -> interpret(header, first, second))
        .isInstanceOf(BadTableException.class)
        .hasMessageContaining(message);
  }

  @Test
  void refusesIdsAsFeaturesAndMeasurementsAsLabels() {
    String[] rows = IntStream.range(0, 20).mapToObj(i -> "n" + i + ";" + i).toArray(String[]::new);
    assertThatThrownBy(() -> interpret("id;kind", rows)).hasMessageContaining("an id or free text");
    Arrays.setAll(rows, i -> "1;" + i);
    assertThatThrownBy(() -> interpret("x;kind", rows))
        .hasMessageContaining("label with few values");
  }

  @Test
  void aClassIsOneHoweverItIsSpelled() {
    TableSchema numbered = interpret("x;kind", "1;10", "1;9", "1;9.0");
    assertThat(List.of("1;9", "1;9.0", "1;10"))
        .map(row -> numbered.classOf(cellsOf(row)))
        .containsExactly(0.0, 0.0, 1.0);
    assertThat(interpret("x;KIND ", "1;ros\u00e9", "1; rose\u0301\0", "1;red").classes)
        .containsExactly("red", "ros\u00e9");
    assertThat(interpret("x;kind", "1;a b", "1;a\u00a0b", "1;c").classes)
        .containsExactly("a b", "c");
    assertThat(notes).isEmpty();
  }

  @Test
  void tellsOfWhatItLeavesOutAndOfLikelySlips() {
    TableSchema schema = interpret(";z;empty;colour;kind;", "0;1;;red;a;", "1;3;;Red.;b;");
    assertThat(schema.inputs()).containsExactly("z", "colour = Red.", "colour = red");
    assertThat(notes)
        .containsExactly(
            "column 1 has no name, like a saved index, and is left out",
            "column \"empty\" has no values, and is left out",
            "column \"colour\" has both \"Red.\" and \"red\", which count as different values");
  }

  @Test
  void tellsOfAClassThatLooksLikeAStrayCell() {
    String[] rows =
        IntStream.range(0, 20).mapToObj(i -> i == 7 ? "1;**a**" : "1;a").toArray(String[]::new);
    assertThat(interpret("x;kind", rows).classes).containsExactly("**a**", "a");
    assertThat(notes).containsExactly("the class \"**a**\" has only one row");
  }

  @Test
  void holdsOutAFifthAndSomeOfEachClassThatTakesTurns() {
    long[] heldOut = LongStream.range(0, 500).filter(TrainingRows::isHeldOut).toArray();
    assertThat(heldOut).hasSize(100);
    assertThat(LongStream.of(heldOut).map(row -> row % 10).distinct()).hasSize(10);
  }
}
