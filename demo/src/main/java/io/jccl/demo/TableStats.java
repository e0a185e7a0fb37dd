package io.jccl.demo;

import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.SparkSession;

/** The row count of a table and the statistics of each column. Spark's encoder needs it public. */
public final class TableStats implements Serializable {
  private static final long serialVersionUID = 1;

  final List<ColumnStats> columns;
  long rows;

  TableStats(int width, Iterator<String[]> table) {
    columns = Stream.generate(ColumnStats::new).limit(width).toList();
    while (table.hasNext()) {
      String[] cells = table.next();
      rows++;
      for (int i = 0; i < width; i++) {
        columns.get(i).add(new ColumnStats.Cell(rows, cells[i]));
      }
    }
  }

  /**
   * Scans the table. A Dataset's encoder brings the result to the driver even if Kryo demands
   * registered classes.
   */
  static TableStats of(SparkSession spark, Table table) {
    int width = table.names().size();
    var stats = table.rows().mapPartitions(rows -> List.of(new TableStats(width, rows)).iterator());
    return spark.createDataset(stats.rdd(), Encoders.javaSerialization(TableStats.class)).first();
  }
}
