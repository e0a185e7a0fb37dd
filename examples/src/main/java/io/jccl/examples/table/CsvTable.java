package io.jccl.examples.table;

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
 * Reads a CSV file. The label's name shows what a file does not declare: the header is the first
 * row that holds it, and the separator is the one that sets it apart.
 */
final class CsvTable {
  private static final int HEADER_WITHIN_ROWS = 50;
  private static final int MAX_COLUMNS = 20_000;

  private CsvTable() {}

  static Table read(SparkSession spark, String path, String label, Consumer<String> notes) {
    List<String> start =
        spark.read().option("lineSep", "\n").textFile(path).takeAsList(HEADER_WITHIN_ROWS);
    // Spark would hold all lines to the first one's end. A CR before an LF goes as white space.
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

  /** Those that occur, the commonest first. */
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

  /** Spark cuts rows to the width, so it must leave room for a row that is too long to show. */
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

  /** The header comes again in each part of a folder, and where files were joined. */
  private static JavaRDD<String[]> below(JavaRDD<String[]> records, int row, String[] header) {
    return records.mapPartitions(
        (Iterator<String[]> all) ->
            StreamSupport.stream(Spliterators.spliteratorUnknownSize(all, 0), false)
                .skip(row)
                .peek(cells -> Arrays.stream(cells).forEach(CsvTable::requireUtf8))
                .filter(cells -> !Arrays.equals(cells, header))
                .iterator());
  }

  private static void requireUtf8(String decoded) {
    if (decoded.indexOf('\ufffd') >= 0) {
      throw new BadTableException(
          "the file is neither Parquet nor text in UTF-8. Save it as \"CSV UTF-8\".");
    }
  }
}
