package io.jccl.ml.internal.rows;

import io.jccl.internal.settings.Settings;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The columns for a model's inputs, or for its outputs.
 *
 * @param tensorNames the name of the input or output that each column is for, or none to take the
 *     columns in the model's order
 */
public record ColumnNames(List<String> columns, List<String> tensorNames) implements Serializable {
  public ColumnNames {
    if (columns.isEmpty() || (!tensorNames.isEmpty() && tensorNames.size() != columns.size())) {
      throw new IllegalArgumentException(
          columns.isEmpty()
              ? "The number of columns must be at least 1, but is 0"
              : "The names %s are not one for each of the columns %s"
                  .formatted(quote(tensorNames), quote(columns)));
    }
  }

  public static ColumnNames inOrder(String... columns) {
    return new ColumnNames(List.of(columns), List.of());
  }

  /** The map's order has no effect. */
  public static ColumnNames byName(Map<String, String> columnByName) {
    var sorted = new TreeMap<>(columnByName);
    return new ColumnNames(List.copyOf(sorted.values()), List.copyOf(sorted.keySet()));
  }

  /**
   * Passes the columns to the first setter if they are in order, and to the second if they are by
   * name.
   */
  public void giveTo(Consumer<String[]> inOrder, Consumer<Map<String, String>> byName) {
    if (tensorNames.isEmpty()) {
      inOrder.accept(columns.toArray(String[]::new));
    } else {
      byName.accept(
          IntStream.range(0, tensorNames.size())
              .boxed()
              .collect(Collectors.toMap(tensorNames::get, columns::get)));
    }
  }

  /**
   * Returns the index of the column for each of the model's inputs or outputs.
   *
   * @param kind is {@code input} or {@code output}
   * @throws IllegalArgumentException unless there is exactly one column for each
   */
  public int[] indicesFor(List<String> names, String kind) {
    String has =
        "the network has %d %s%s, %s"
            .formatted(names.size(), kind, names.size() == 1 ? "" : "s", quote(names));
    if (!tensorNames.isEmpty()) {
      if (!Set.copyOf(tensorNames).equals(Set.copyOf(names))
          || tensorNames.size() != names.size()) {
        throw new IllegalArgumentException(
            "The columns %s are for %s, but %s".formatted(quote(columns), quote(tensorNames), has));
      }
      return names.stream().mapToInt(tensorNames::indexOf).toArray();
    }
    if (columns.size() != names.size()) {
      throw new IllegalArgumentException(
          "There %s, %s, but %s. Give one column for each."
              .formatted(
                  columns.size() == 1 ? "is 1 column" : "are " + columns.size() + " columns",
                  quote(columns),
                  has));
    }
    if (!columns.equals(names) && Set.copyOf(columns).equals(Set.copyOf(names))) {
      throw new IllegalArgumentException(
          "The columns %s are taken in order, but %s. Reorder them, or give them by name."
              .formatted(quote(columns), has));
    }
    return IntStream.range(0, names.size()).toArray();
  }

  static List<String> quote(List<String> names) {
    return names.stream().map(Settings::quote).toList();
  }
}
