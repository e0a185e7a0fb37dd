package io.jccl.dl4j;

import static org.apache.spark.ml.functions.array_to_vector;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;
import static org.apache.spark.sql.functions.input_file_name;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.spark.LocalCluster;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import org.apache.spark.ml.Transformer;
import org.apache.spark.ml.classification.LogisticRegressionModel;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.types.Metadata;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What {@code transform} does to the columns of its input, held against a model of Spark's own. */
class TransformIT {
  private static SparkSession spark;
  private static Dl4jClassificationModel model;

  @TempDir private Path folder;

  @BeforeAll
  static void start() throws IOException, URISyntaxException {
    spark =
        LocalCluster.on("local[2]")
            .config("spark.sql.shuffle.partitions", 1)
            .config("spark.sql.planChangeValidation", true)
            .getOrCreate();
    Path saved = Path.of(TransformIT.class.getResource("/fixtures/model-format-1").toURI());
    model = Dl4jClassificationModel.load(saved.toString()).setPredictionBatchSize(4);
  }

  @AfterAll
  static void stop() {
    spark.stop();
  }

  private static Dataset<Row> points() {
    return spark
        .range(0, 10, 1, 2)
        .select(
            col("id").as("key", Metadata.fromJson("{\"unit\": \"m\"}")),
            expr("named_struct('a', id % 3)").as("nested"),
            array_to_vector(expr("array(id / 5 - 1, 0.5)")).as("features"));
  }

  /** Takes the input of {@code transform} and its result. */
  private interface Query extends BiFunction<Dataset<Row>, Dataset<Row>, Dataset<Row>> {}

  private static Dataset<Row> run(Query query, Transformer scorer, Dataset<Row> input) {
    return query
        .apply(input, scorer.transform(input))
        .drop("rawPrediction", "probability", "prediction");
  }

  private static void assertAsWithSparksModel(Dataset<Row> input, Map<String, Query> queries) {
    var sparks = new LogisticRegressionModel("reference", Vectors.dense(1, 1), 0);
    queries.forEach(
        (name, query) -> {
          Dataset<Row> expected = run(query, sparks, input);
          Dataset<Row> found = run(query, model, input);
          assertThat(found.schema().json()).as(name).isEqualTo(expected.schema().json());
          assertThat(found.collectAsList())
              .as(name)
              .isNotEmpty()
              .containsExactlyInAnyOrderElementsOf(expected.collectAsList());
        });
  }

  @Test
  void theInputsOwnColumnsAndItsAliasStillResolve() {
    Dataset<Row> other = spark.range(3, 6).selectExpr("id as key", "-id as negated");
    assertAsWithSparksModel(
        points().as("p"),
        Map.of(
            "select", (in, out) -> out.select(in.col("key"), in.col("nested.a")),
            "drop", (in, out) -> out.drop(in.col("key")),
            "filter", (in, out) -> out.select("nested").where(in.col("key").gt(6)),
            "alias", (in, out) -> out.where("p.key > 2").select("p.*"),
            "join",
                (in, out) ->
                    out.join(other, in.col("key").equalTo(other.col("key"))).drop(in.col("key")),
            "join with the input", (in, out) -> in.join(out, "key"),
            "join with itself",
                (in, out) -> out.as("l").join(out.as("r"), expr("l.key = r.key + 1")),
            "union with the input", (in, out) -> out.select("key").union(in.select("key"))));
  }

  @Test
  void theKeyThatAJoinHidesAndRepeatedColumnsStillResolve() {
    Dataset<Row> right = spark.range(3, 6).selectExpr("id as key", "1 as twice", "2 as twice");
    assertAsWithSparksModel(
        points().join(right, "key", "left"),
        Map.of(
            "all", (in, out) -> out,
            "hidden", (in, out) -> out.select(col("nested"), right.col("key"))));
  }

  @Test
  void theColumnsOutliveASecondModel() {
    Dataset<Row> input = points();
    Dataset<Row> first =
        model
            .transform(input)
            .withColumnRenamed("prediction", "first")
            .drop("rawPrediction", "probability");
    Dataset<Row> second = model.transform(first);
    assertThat(
            second.select(input.col("key"), first.col("first"), col("prediction")).collectAsList())
        .hasSize(10)
        .allMatch(row -> row.get(1).equals(row.get(2)));
  }

  /** Text that is no UTF-8 and a day that Java's old calendar lacks would change in a Row. */
  @Test
  void valuesPassUnchanged() {
    assertAsWithSparksModel(
        points()
            .selectExpr(
                "*",
                "string(unhex('FF41')) as text",
                "date'1582-10-10' as day",
                "map(key, array(1.5, null)) as more"),
        Map.of(
            "values",
            (in, out) -> out.selectExpr("key", "hex(text)", "string(day)", "string(more)")));
  }

  @Test
  void eachRowKeepsTheNameOfItsFile() {
    String files = folder.resolve("files").toString();
    points().write().partitionBy("key").parquet(files);
    assertAsWithSparksModel(
        spark.read().parquet(files).coalesce(1),
        Map.of("file", (in, out) -> out.select(col("key"), input_file_name())));
  }

  @Test
  void scoresAStreamAndKeepsItsWatermark() throws Exception {
    Dataset<Row> timed = points().withColumn("time", expr("timestamp_seconds(key)"));
    String files = folder.resolve("files").toString();
    timed.write().parquet(files);
    Dataset<Row> stream =
        spark.readStream().schema(timed.schema()).parquet(files).withWatermark("time", "1 hour");

    Dataset<Row> scored = model.transform(stream).drop(stream.col("nested"));
    spark.conf().set("spark.sql.streaming.checkpointLocation", folder.resolve("state").toString());
    StreamingQuery query = scored.writeStream().format("memory").queryName("scored").start();
    try {
      query.processAllAvailable();
    } finally {
      query.stop();
    }

    assertThat(scored.schema().apply("time")).isEqualTo(stream.schema().apply("time"));
    List<Row> rows = spark.table("scored").collectAsList();
    assertThat(rows).hasSize(10);
    for (Row row : rows) {
      assertThat(row.<Double>getAs("prediction"))
          .isEqualTo(model.predict(row.<Vector>getAs("features")));
    }
  }

  @Test
  void aCachedResultIsReadFromTheCache() {
    Dataset<Row> scored = model.transform(points()).cache();
    assertThat(scored.select("prediction").queryExecution().optimizedPlan().toString())
        .contains("InMemoryRelation");
    assertThat(scored.select("prediction").distinct().count()).isEqualTo(3);
    scored.unpersist();
  }

  @Test
  void refusesAValueThatTheNetworksTypeCannotHold() {
    Dataset<Row> huge = spark.range(1).selectExpr("array(1e300d, 0) as features");
    assertThatThrownBy(() -> model.transform(huge).collectAsList())
        .hasMessageContaining("\"features\" holds 1.0E300, which is too large for float32");
  }
}
