package io.jccl.spark.internal.job;

import java.util.Iterator;
import java.util.NoSuchElementException;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.jspecify.annotations.Nullable;
import scala.collection.BufferedIterator;

/**
 * A partition's rows as a rank's function gets them. The first is computed before the rank joins.
 */
final class RankRows<T> implements Iterator<T> {
  private final BufferedIterator<T> rows;
  private @Nullable Exception errorOfFirst;

  RankRows(scala.collection.Iterator<T> partition) {
    rows = partition.buffered();
  }

  /**
   * Computes the first row, for which a sort or an aggregation does all its work. An error is kept
   * until the function asks for that row, since the function may catch it, or read no rows.
   */
  void computeFirst() {
    try {
      rows.headOption();
    } catch (Exception e) {
      errorOfFirst = e;
    }
  }

  @Override
  public boolean hasNext() {
    return errorOfFirst != null || rows.hasNext();
  }

  /**
   * This always calls {@code hasNext} first. A Java caller need not, but that is where Spark SQL's
   * iterators compute the row.
   */
  @Override
  public T next() {
    if (errorOfFirst != null) {
      Exception error = errorOfFirst;
      errorOfFirst = null;
      return ExceptionUtils.rethrow(error);
    }
    if (!rows.hasNext()) {
      throw new NoSuchElementException("The rank has no more rows");
    }
    return rows.next();
  }
}
