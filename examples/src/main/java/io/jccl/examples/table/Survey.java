package io.jccl.examples.table;

import io.jccl.examples.table.ColumnSurvey.Cell;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.SparkSession;

/** One pass over a table. It is public for Spark's encoder. */
public final class Survey implements Serializable {
  private static final long serialVersionUID = 1;
  private static final int HOLD_OUT_ONE_IN = 5;

  final List<ColumnSurvey> columns;
  long rows;
  long heldOutRows;

  Survey(int width, Iterator<String[]> table) {
    columns = Stream.generate(ColumnSurvey::new).limit(width).toList();
    while (table.hasNext()) {
      String[] cells = table.next();
      boolean heldOut = isHeldOut(rows++);
      heldOutRows += heldOut ? 1 : 0;
      for (int i = 0; i < width; i++) {
        columns.get(i).add(new Cell(rows, cells[i]), !heldOut);
      }
    }
  }

  static Survey of(SparkSession spark, Table table) {
    int width = table.names().size();
    var surveys = table.rows().mapPartitions(rows -> List.of(new Survey(width, rows)).iterator());
    return spark.createDataset(surveys.rdd(), Encoders.javaSerialization(Survey.class)).first();
  }

  /** One row of every five, but not always the same one, for classes may take turns. */
  static boolean isHeldOut(long index) {
    return new SplittableRandom(index / HOLD_OUT_ONE_IN).nextInt(HOLD_OUT_ONE_IN)
        == index % HOLD_OUT_ONE_IN;
  }
}
