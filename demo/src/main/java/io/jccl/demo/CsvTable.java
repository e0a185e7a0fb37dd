package io.jccl.demo;

import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Spliterators;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.DataFrameReader;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/**
 * Reads a CSV file through Spark's reader, which must be told the separator and where the header
 * is. The label's name shows both: the header is the first row that holds the name, and the
 * separator is the one that makes the name a cell of its own.
 */
final class CsvTable {
  private static final int HEADER_WITHIN_ROWS = 50;
  private static final int MAX_COLUMNS = 20_000;

  private CsvTable() {}

  static Table read(SparkSession spark, String path, String label, Consumer<String> notes) {
    List<String> start =
        spark.read().option("lineSep", "\n").textFile(path).takeAsList(HEADER_WITHIN_ROWS);
    // Left to itself, Spark expects every line to end as the first one does. With LF as the line
    // end, the CR of a CRLF is trimmed as white space, so mixed line ends work too.
    String lineEnd = start.size() == 1 && start.get(0).strip().contains("\r") ? "\r" : "\n";
    List<String> lines = start.stream().flatMap(String::lines).limit(HEADER_WITHIN_ROWS).toList();
    if (lines.stream().allMatch(line -> Table.clean(line).isEmpty())) {
      throw new BadTableException("the file is empty");
    }
    List<String> likeliestHeader = List.of();
    for (char separator : separatorsIn(lines)) {
      JavaRDD<String[]> records =
          records(
              spark.read().option("lineSep", lineEnd),
              path,
              separator,
              widest(lines, separator) + 2);
      List<String[]> first = records.take(HEADER_WITHIN_ROWS);
      for (int row = 0; row < first.size(); row++) {
        List<String> names = List.of(first.get(row));
        if (Table.columnsNamed(names, label).length > 0) {
          if (row > 0) {
            notes.accept(
                "the header is the first row that names the label; %d above it left out"
                    .formatted(row));
          }
          return new Table(names, below(records, row, first.get(row)), separator != ',');
        }
        if (likeliestHeader.isEmpty() && names.stream().filter(n -> !n.isEmpty()).count() > 1) {
          likeliestHeader = names;
        }
      }
    }
    lines.forEach(CsvTable::requireUtf8);
    if (likeliestHeader.isEmpty()) {
      throw new BadTableException(
          "the file has no columns. Separate them by commas, semicolons, tabs or bars.");
    }
    throw Table.noSuchColumn(likeliestHeader, label);
  }

  /** Returns the possible separators that occur in the lines, the most frequent first. */
  private static List<Character> separatorsIn(List<String> lines) {
    String text = String.join("\n", lines);
    return Stream.of(',', ';', '\t', '|')
        .filter(separator -> text.indexOf(separator) >= 0)
        .sorted(Comparator.comparingInt(separator -> -StringUtils.countMatches(text, separator)))
        .toList();
  }

  private static int widest(List<String> lines, char separator) {
    return lines.stream()
        .mapToInt(line -> StringUtils.countMatches(line, separator))
        .max()
        .orElse(0);
  }

  /**
   * Reads the rows that are not blank. Spark drops the cells beyond {@code width} without a word,
   * so the width must include a spare column, in which a row that is too long shows up.
   */
  private static JavaRDD<String[]> records(
      DataFrameReader reader, String path, char separator, int width) {
    if (width > MAX_COLUMNS) {
      throw new BadTableException("the file has more than %d columns", MAX_COLUMNS);
    }
    var schema = new StructType();
    for (int i = 0; i < width; i++) {
      schema = schema.add("c" + i, DataTypes.StringType);
    }
    return reader
        .schema(schema)
        .option("sep", String.valueOf(separator))
        .option("escape", "\"")
        .option("multiLine", true)
        .option("ignoreLeadingWhiteSpace", true)
        .option("ignoreTrailingWhiteSpace", true)
        .csv(path)
        .coalesce(1)
        .javaRDD()
        .map(CsvTable::cellsOf)
        .filter(cells -> !Arrays.stream(cells).allMatch(String::isEmpty));
  }

  private static String[] cellsOf(Row row) {
    return IntStream.range(0, row.size())
        .mapToObj(i -> Table.clean(row.getString(i)))
        .toArray(String[]::new);
  }

  /**
   * Returns the rows below the header. It drops copies of the header, which each part of a folder
   * has, and so do files that were concatenated.
   */
  private static JavaRDD<String[]> below(JavaRDD<String[]> records, int row, String[] header) {
    return records.mapPartitions(
        (Iterator<String[]> all) ->
            StreamSupport.stream(Spliterators.spliteratorUnknownSize(all, 0), false)
                .skip(row)
                .peek(cells -> Arrays.stream(cells).forEach(CsvTable::requireUtf8))
                .filter(cells -> !Arrays.equals(cells, header))
                .iterator());
  }

  /** Spark decodes the file as UTF-8, and puts U+FFFD in the place of bytes that are not. */
  private static void requireUtf8(String decoded) {
    if (decoded.indexOf('\ufffd') >= 0) {
      throw new BadTableException(
          "the file is neither Parquet nor text in UTF-8. Save it as \"CSV UTF-8\".");
    }
  }
}
