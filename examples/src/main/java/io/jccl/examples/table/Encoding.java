package io.jccl.examples.table;

import java.io.Serializable;
import java.util.Collections;
import java.util.List;
import java.util.function.DoubleConsumer;

/** How a column's cells become a network's inputs. */
sealed interface Encoding extends Serializable {
  /** The column's place in a row. */
  int column();

  /** A name for each input. */
  List<String> inputs();

  void encode(String cell, DoubleConsumer inputs);

  /** A number, as standard deviations from its column's mean. */
  record Scaled(int column, String name, Notation notation, double mean, double deviation)
      implements Encoding {
    @Override
    public List<String> inputs() {
      return List.of(name);
    }

    @Override
    public void encode(String cell, DoubleConsumer inputs) {
      inputs.accept(deviation == 0 ? 0 : (notation.parse(cell) - mean) / deviation);
    }
  }

  /** Text, as an input for each of the column's sorted values. */
  record OneHot(int column, String name, List<String> values) implements Encoding {
    @Override
    public List<String> inputs() {
      return values.stream().map(value -> name + " = " + value).toList();
    }

    @Override
    public void encode(String cell, DoubleConsumer inputs) {
      int hot = Collections.binarySearch(values, cell);
      for (int i = 0; i < values.size(); i++) {
        inputs.accept(i == hot ? 1 : 0);
      }
    }
  }
}
