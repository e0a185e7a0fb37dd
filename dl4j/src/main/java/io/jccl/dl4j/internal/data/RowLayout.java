package io.jccl.dl4j.internal.data;

import io.jccl.dl4j.internal.network.Examples;
import io.jccl.dl4j.internal.network.Network;
import java.io.Serializable;
import java.nio.ByteBuffer;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** How a row is held from its conversion on: its weight if any, then features and label, packed. */
public record RowLayout(InputLayout input, Labels labels, @Nullable Column weight)
    implements Serializable {

  public int features() {
    return input.packing().width();
  }

  /** Checks a row, and gives its bytes after so many free ones. */
  byte[] pack(Row row, int freeBytes) {
    byte[] features = input.pack(row);
    byte[] label = labels.pack(row);
    int weightBytes = weight == null ? 0 : Double.BYTES;
    byte[] bytes = new byte[freeBytes + weightBytes + features.length + label.length];
    ByteBuffer packed = Packing.wrap(bytes).position(freeBytes);
    if (weight != null) {
      double value = weight.read(row, 1).apply(0);
      weight.requireFits(value, labels.packing().type());
      if (value < 0) {
        throw weight.bad(value + ", but a weight may not be negative");
      }
      packed.putDouble(value);
    }
    packed.put(features).put(label);
    return bytes;
  }

  /** That of the packed row at the buffer's position. */
  double weightOf(ByteBuffer row) {
    return weight == null ? 1 : row.getDouble(row.position());
  }

  /** A batch of zeros. */
  public Examples allocate(int rows) {
    return new Examples(
        input.zeros(rows),
        matrix(labels.packing(), rows, labels.width()),
        weight == null ? null : matrix(input.packing(), rows, 1));
  }

  private static INDArray matrix(Packing packing, int rows, int columns) {
    return Nd4j.create(packing.type(), new long[] {rows, columns}, 'c');
  }

  /** Only the loss function knows how long a label it takes, and whether rows can be weighed. */
  void requireFits(Network network) {
    Examples batch = allocate(1);
    requireScores(
        network,
        new Examples(batch.features(), batch.labels(), null),
        labels.column(),
        "labels of length %d, which the network with its %d outputs does not take: "
            .formatted(labels.length(), labels.outputs()));
    if (weight != null) {
      requireScores(network, batch, weight, "weights, which the network does not take: ");
    }
  }

  private static void requireScores(Network network, Examples batch, Column column, String found) {
    try {
      network.score(batch);
    } catch (RuntimeException e) {
      IllegalArgumentException refusal = column.bad(found + e.getMessage());
      refusal.initCause(e);
      throw refusal;
    }
  }
}
