package io.jccl.demo;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.Named.named;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Files as people save them, through Spark's readers. */
class FilesIT {
  private static final String HEADER = "petal length,petal.width,kind\n";
  private static final String ROWS = "1.5,7,ros\u00e9\n3.5,7,wild iris\n";
  private static final String CLEAN = HEADER + ROWS;

  @TempDir private Path folder;

  static Stream<Named<String>> sameTable() {
    return Stream.of(
        named("Excel's", "\ufeff" + CLEAN.replace("\n", "\r\n") + ",,\r\n,,\r\n"),
        named("old Mac line ends, and none last", CLEAN.strip().replace('\n', '\r')),
        named(
            "mixed line ends, blank lines", HEADER.replace("\n", "\r\n") + "\n  \n" + ROWS + "\n"),
        named("semicolons, announced", "sep=;\n" + CLEAN.replace(',', ';')),
        named("tabs, and one last", CLEAN.replace(',', '\t').replace("\n", "\t\n")),
        named(
            "quotes and spaces",
            "\ufeff"
                + CLEAN.replaceAll("[^,\n]+", "\"$0\"").replace(",", ", ").replace("\n", "\r\n")),
        named("a title", "Flowers; 2024\n\nSize,,Class\n" + CLEAN),
        named("two files joined", CLEAN.replace("\n3.5", "\n" + HEADER + "3.5")));
  }

  @ParameterizedTest
  @MethodSource
  void sameTable(String text) throws IOException {
    Table table = csv(text);
    assertThat(table.names()).startsWith("petal length", "petal.width", "kind");
    assertThat(table.rows().map(cells -> String.join("|", cells)).collect())
        .map(row -> row.replaceAll("\\|+$", ""))
        .containsExactly("1.5|7|ros\u00e9", "3.5|7|wild iris");
  }

  @Test
  void quotesKeepSeparatorsLineBreaksAndQuotesInAValue() throws IOException {
    assertThat(
            csv(HEADER + "1,2,\"a, \"\"b\"\"\nc\\\"\n#3,4,d\n")
                .rows()
                .map(cells -> cells[2])
                .collect())
        .containsExactly("a, \"b\"\nc\\", "d");
  }

  static Stream<Arguments> refused() {
    return Stream.of(
        arguments(new byte[0], "the file is empty"),
        arguments(HEADER.getBytes(UTF_8), "has 0 data rows"),
        arguments(ROWS.getBytes(UTF_8), "no column \"kind\""),
        arguments(CLEAN.getBytes(ISO_8859_1), "UTF-8"),
        arguments(CLEAN.getBytes(UTF_16), "UTF-8"),
        arguments((CLEAN + ROWS.repeat(30) + "1,5,2,5,a\n").getBytes(UTF_8), "in data row 63"),
        arguments("PAR1 and no more".getBytes(UTF_8), "cannot read the file as Parquet"));
  }

  @ParameterizedTest(name = "{1}")
  @MethodSource
  void refused(byte[] content, String message) throws IOException {
    Path file = Files.write(folder.resolve("data"), content);
    assertThatThrownBy(() -> read(file))
        .isInstanceOf(BadTableException.class)
        .hasMessageContaining(message);
  }

  @Test
  void parquetWithAnArrayGivesWhatItsCsvGives() throws IOException {
    Path csv = Files.writeString(folder.resolve("a.csv"), CLEAN + ROWS.repeat(9));
    Path parquet = folder.resolve("parquet");
    spark()
        .range(0, 20, 1, 1)
        .selectExpr(
            "if(id % 2 = 0, 'ros\u00e9', 'wild iris') as kind",
            "array(1.5 + id % 2 * 2, 7) as `petal.size in cm`")
        .write()
        .parquet(parquet.toString());

    TrainingRows examples = read(parquet);
    assertThat(examples.inputs()).containsExactly("petal.size in cm[0]", "petal.size in cm[1]");
    assertThat(examples.classes()).containsExactly("ros\u00e9", "wild iris");
    List<Row> rows = examples.rows().collectAsList();
    assertThat(rows).hasSize(20).isEqualTo(read(csv).rows().collectAsList());
    assertThat(rows).allMatch(row -> row.<Vector>getAs(0).apply(0) > 0 == row.getDouble(1) > 0);
    assertThat(
            rows.stream()
                .filter(row -> !row.getBoolean(2))
                .mapToDouble(row -> Math.pow(row.<Vector>getAs(0).apply(0), 2))
                .sum())
        .as("the squares of 16 training rows that have a sample deviation of 1")
        .isCloseTo(16 - 1, within(1e-9));
  }

  @Test
  void textBecomesAnInputForEachValue() throws IOException {
    String text = "the.colour,site,kind\n" + "red,x,a\nblue,x,b\n".repeat(5);
    TrainingRows table = read(Files.writeString(folder.resolve("a.csv"), text));
    assertThat(table.inputs()).containsExactly("site = x", "the.colour = blue", "the.colour = red");
    assertThat(table.rows().takeAsList(2))
        .map(row -> row.<Vector>getAs(0).toArray())
        .containsExactly(new double[] {1, 0, 1}, new double[] {1, 1, 0});
  }

  /** Strict Kryo is the hardest setting that a user can pass to the demo. */
  private static SparkSession spark() {
    return SparkSession.builder()
        .master("local[1]")
        .config("spark.ui.enabled", false)
        .config("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
        .config("spark.kryo.registrationRequired", true)
        // Spark itself sends a Parquet schema through Kryo, and does not register this class.
        .config("spark.kryo.classesToRegister", "org.apache.spark.sql.types.ArrayType")
        .getOrCreate();
  }

  private Table csv(String text) throws IOException {
    Path file = Files.writeString(folder.resolve("data.csv"), text);
    return CsvTable.read(spark(), file.toString(), "kind", note -> {});
  }

  private static TrainingRows read(Path file) throws IOException {
    return TrainingRows.read(spark(), file, "kind", note -> {});
  }
}
