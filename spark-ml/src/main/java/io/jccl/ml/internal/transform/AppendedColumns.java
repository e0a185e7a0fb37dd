package io.jccl.ml.internal.transform;

import java.io.Serializable;
import java.lang.reflect.InvocationTargetException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.commons.lang3.reflect.ConstructorUtils;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.CreateStruct;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.MapPartitions;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.types.DataTypeUtils;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import scala.Option;
import scala.collection.JavaConverters;
import scala.runtime.AbstractFunction1;

/**
 * Appends columns that are computed a partition at a time, and keeps the input's columns as {@code
 * withColumn} does.
 *
 * <p>Spark knows a column by an id, and {@code mapPartitions} gives every column a new one, so that
 * {@code df.col("key")} would no longer resolve. A UDF keeps the ids, but sees one row at a time.
 * So this class writes the query plan itself: it packs each row into a struct, maps the partitions,
 * and unpacks the fields under their old ids. Values stay in Spark's internal form throughout.
 *
 * <p>Whatever takes or returns a Seq is called by reflection, as that is another type in Scala 2.12
 * than in 2.13.
 */
final class AppendedColumns {
  /**
   * This metadata entry marks a join key that a join by column name ({@code USING}) has hidden from
   * its output, but that can still be selected by its qualified name.
   */
  private static final String HIDDEN_KEY = "__qualified_access_only";

  /** Computes the new columns of a partition, in its task. */
  interface Appender extends Serializable {
    /**
     * Returns each row followed by the new values. A row begins with the input's columns, may have
     * more, and is overwritten by the next.
     */
    Iterator<InternalRow> extend(Iterator<UnsafeRow> rows);
  }

  private AppendedColumns() {}

  static Dataset<Row> append(Dataset<Row> data, StructType columns, Appender appender) {
    LogicalPlan input = data.queryExecution().analyzed();
    List<Attribute> visible = attributes(input, "output");
    List<Attribute> hidden =
        attributes(input, "metadataOutput").stream()
            .filter(attribute -> attribute.metadata().contains(HIDDEN_KEY))
            .toList();
    List<Attribute> added =
        Stream.of(columns.fields()).<Attribute>map(DataTypeUtils::toAttribute).toList();

    LogicalPlan packed = withNewIds(pack(concat(visible, hidden), input, data));
    var fields =
        new ArrayList<>(List.of(((StructType) packed.schema().apply(0).dataType()).fields()));
    fields.addAll(List.of(columns.fields()));
    Attribute extended = structColumn(new StructType(fields.toArray(StructField[]::new)));
    LogicalPlan mapped = new MapPartitions(new PartitionFunction(appender), extended, packed);
    LogicalPlan unpacked = unpack(extended, concat(concat(visible, hidden), added), mapped);

    LogicalPlan result = project(concat(visible, added), unpacked);
    setHidden(result, hidden);
    return datasetOf(result, data);
  }

  private static Dataset<Row> pack(List<Attribute> columns, LogicalPlan input, Dataset<Row> data) {
    Expression struct =
        reflect(() -> MethodUtils.invokeStaticMethod(CreateStruct.class, "apply", seq(columns)));
    Alias packed = alias(struct, structColumn((StructType) struct.dataType()));
    // When a later filter refers to a column that its input lacks, Spark's analyzer adds that
    // column to the projections below. The alias "input" stops it from changing this projection.
    return datasetOf(project(List.of(packed), input), data).as("input");
  }

  /**
   * Returns the plan with new ids for its columns, as Spark makes it for the right side of a
   * self-join. If this plan still defined the old ids, Spark 4 would see duplicates when the fields
   * are unpacked under those ids, and would give the unpacked columns new ones.
   */
  private static LogicalPlan withNewIds(Dataset<Row> data) {
    LogicalPlan copy = ((Join) data.crossJoin(data).queryExecution().analyzed()).right();
    copy.foreach(
        node -> {
          if (node instanceof Project) {
            setHidden(node, List.of());
          }
          return scala.runtime.BoxedUnit.UNIT;
        });
    return copy;
  }

  private static LogicalPlan unpack(Attribute struct, List<Attribute> columns, LogicalPlan input) {
    List<Alias> fields = new ArrayList<>();
    for (int i = 0; i < columns.size(); i++) {
      if (columns.indexOf(columns.get(i)) == i) {
        fields.add(alias(new GetStructField(struct, i, Option.empty()), columns.get(i)));
      }
    }
    return project(fields, input);
  }

  private static Attribute structColumn(StructType type) {
    return DataTypeUtils.toAttribute(new StructField("row", type, false, Metadata.empty()));
  }

  /** Gives the value the name, the id and the metadata of a column. */
  private static Alias alias(Expression value, Attribute column) {
    return reflect(
        () ->
            ConstructorUtils.invokeConstructor(
                Alias.class,
                value,
                column.name(),
                column.exprId(),
                seq(List.of()),
                Option.apply(column.metadata()),
                seq(List.of())));
  }

  private static LogicalPlan project(List<? extends Expression> columns, LogicalPlan input) {
    return reflect(() -> ConstructorUtils.invokeConstructor(Project.class, seq(columns), input));
  }

  /** Sets the columns that can be selected from a projection beside those that it shows. */
  private static void setHidden(LogicalPlan projection, List<Attribute> columns) {
    projection.setTagValue(Project.hiddenOutputTag(), seq(columns));
  }

  /** The class that makes a Dataset of a plan lies in another package in Spark 4. */
  private static Dataset<Row> datasetOf(LogicalPlan plan, Dataset<Row> like) {
    return reflect(
        () -> MethodUtils.invokeStaticMethod(like.getClass(), "ofRows", like.sparkSession(), plan));
  }

  private static List<Attribute> attributes(LogicalPlan plan, String getter) {
    scala.collection.Iterable<Attribute> found =
        reflect(() -> MethodUtils.invokeMethod(plan, getter));
    return List.copyOf(JavaConverters.asJavaCollection(found));
  }

  private static <T> scala.collection.immutable.List<T> seq(List<T> elements) {
    return JavaConverters.asScalaBuffer(elements).toList();
  }

  private static List<Attribute> concat(List<Attribute> first, List<Attribute> second) {
    return Stream.concat(first.stream(), second.stream()).toList();
  }

  @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
  private static <T> T reflect(Callable<Object> call) {
    try {
      return (T) call.call();
    } catch (InvocationTargetException e) {
      return ExceptionUtils.rethrow(e.getCause());
    } catch (Exception e) {
      throw new IllegalStateException("JCCL cannot build a query plan on this version of Spark", e);
    }
  }

  private static final class PartitionFunction
      extends AbstractFunction1<
          scala.collection.Iterator<Object>, scala.collection.Iterator<Object>>
      implements Serializable {
    private static final long serialVersionUID = 1;

    private final Appender appender;

    PartitionFunction(Appender appender) {
      this.appender = appender;
    }

    @Override
    @SuppressWarnings("unchecked") // Spark gives each struct as an UnsafeRow.
    public scala.collection.Iterator<Object> apply(scala.collection.Iterator<Object> structs) {
      Iterator<?> rows = JavaConverters.asJavaIterator(structs);
      Iterator<?> extended = appender.extend((Iterator<UnsafeRow>) rows);
      return JavaConverters.asScalaIterator((Iterator<Object>) extended);
    }

    @Override
    public String toString() {
      return appender.toString();
    }
  }
}
