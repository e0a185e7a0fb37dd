package io.jccl.ml.internal.transform;

import io.jccl.training.internal.state.PieceInputStream;
import io.jccl.training.internal.state.PieceOutputStream;
import io.jccl.training.internal.state.StateArray;
import java.io.IOException;
import java.io.OutputStream;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.UUID;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;

/**
 * A model's weights on their way to the executors. Each piece is a broadcast of its own, which
 * Spark moves to disk when the heap is short, so the heap does not bound the weights.
 *
 * @param id lets the tasks of an executor share one copy of the weights
 */
public record WeightsBroadcast(UUID id, List<Broadcast<byte[]>> pieces) implements Serializable {
  private static final int PIECE_BYTES = 4_000_000;

  static WeightsBroadcast of(StateArray weights, SparkContext spark) {
    JavaSparkContext context = JavaSparkContext.fromSparkContext(spark);
    List<Broadcast<byte[]>> pieces = new ArrayList<>();
    try (OutputStream out =
        PieceOutputStream.buffered(piece -> pieces.add(context.broadcast(piece)), PIECE_BYTES)) {
      weights.writeTo(out);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return new WeightsBroadcast(UUID.randomUUID(), pieces);
  }

  /** Overwrites the target with the weights. */
  public void readInto(StateArray target) {
    Iterator<Broadcast<byte[]>> rest = pieces.iterator();
    try {
      target.readFrom(
          new PieceInputStream(() -> rest.hasNext() ? rest.next().value() : new byte[0]));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
