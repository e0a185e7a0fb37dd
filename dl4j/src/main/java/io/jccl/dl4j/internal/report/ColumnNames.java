package io.jccl.dl4j.internal.report;

import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.ml.attribute.Attribute;
import org.apache.spark.ml.attribute.AttributeGroup;
import org.apache.spark.ml.attribute.NominalAttribute;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * What the user calls the data. Where VectorAssembler and StringIndexer have left ML attributes,
 * those give the names behind a vector's elements and behind the class numbers.
 */
public record ColumnNames(List<String> features, String label, List<String> classes) {

  public static ColumnNames of(StructType schema, List<String> features, String label) {
    return new ColumnNames(
        features.stream().map(schema::apply).flatMap(ColumnNames::elementsOf).toList(),
        label,
        classesOf(schema.apply(label)));
  }

  private static Stream<String> elementsOf(StructField field) {
    if (field.dataType().equals(SQLDataTypes.VectorType())) {
      var attributes = AttributeGroup.fromStructField(field).attributes();
      if (attributes.isDefined()
          && Stream.of(attributes.get()).allMatch(a -> a.name().isDefined())) {
        return Stream.of(attributes.get()).map(attribute -> attribute.name().get());
      }
    }
    return Stream.of(field.name());
  }

  private static List<String> classesOf(StructField field) {
    return field.dataType().equals(DataTypes.DoubleType)
            && Attribute.fromStructField(field) instanceof NominalAttribute nominal
            && nominal.values().isDefined()
        ? List.of(nominal.values().get())
        : List.of();
  }
}
