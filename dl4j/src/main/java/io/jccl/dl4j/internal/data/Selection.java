package io.jccl.dl4j.internal.data;

import io.jccl.dl4j.internal.network.Network;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * The columns to train on, by name.
 *
 * @param shape as for {@link Features#of}
 */
public record Selection(List<String> features, String label, @Nullable String weight, int[] shape)
    implements Serializable {

  /** Checks the schema, and keeps these columns alone; reads no data. */
  Dataset<Row> from(Dataset<Row> data) {
    List<String> names =
        Stream.concat(features.stream(), Stream.concat(Stream.of(label), Stream.ofNullable(weight)))
            .distinct()
            .toList();
    names.forEach(name -> Column.of(data.schema(), name));
    return data.select(
        names.stream()
            .map(name -> data.col('`' + name.replace("`", "``") + '`'))
            .toArray(org.apache.spark.sql.Column[]::new));
  }

  /** Reads one of the rows that {@link #from} kept, and tries its like on the network. */
  RowLayout layoutOf(StructType schema, JavaRDD<Row> rows, Network network) {
    Features input = Features.of(schema, features, shape);
    Column target = Column.of(schema, label);
    List<int[]> first =
        rows.map(
                row -> {
                  int[] lengths = input.lengthsIn(row);
                  lengths = Arrays.copyOf(lengths, lengths.length + 1);
                  lengths[lengths.length - 1] = target.lengthIn(row);
                  return lengths;
                })
            .take(1);
    if (first.isEmpty()) {
      throw new IllegalArgumentException("The DataFrame is empty: there is nothing to train on");
    }
    int[] lengths = first.get(0);
    InputLayout layout = input.layoutFor(Arrays.copyOf(lengths, features.size()), network);
    Labels labels = Labels.of(target, target.checked(lengths[features.size()]), layout, network);
    var row = new RowLayout(layout, labels, weight == null ? null : Column.of(schema, weight));
    row.requireFits(network);
    return row;
  }
}
