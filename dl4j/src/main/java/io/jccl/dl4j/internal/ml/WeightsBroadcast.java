package io.jccl.dl4j.internal.ml;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.ConcurrentMap;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.bytedeco.javacpp.BytePointer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.concurrency.AffinityManager.Location;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.shade.guava.cache.CacheBuilder;

/**
 * A network's weights on their way to the executors. Each piece is a broadcast of its own, which
 * Spark moves to disk when the heap is short, so the heap does not bound the weights.
 */
record WeightsBroadcast(UUID id, DataType type, long length, List<Broadcast<byte[]>> pieces)
    implements Serializable {
  private static final int PIECE_BYTES = 4_000_000;

  /** An executor's tasks share one array, which is freed when none of them holds it. */
  private static final ConcurrentMap<UUID, INDArray> ASSEMBLED =
      CacheBuilder.newBuilder().weakValues().<UUID, INDArray>build().asMap();

  /** The weights must be a flat array without gaps. */
  static WeightsBroadcast of(INDArray weights, SparkContext spark) {
    long bytes = weights.length() * weights.dataType().width();
    BytePointer memory = memoryOf(weights);
    List<Broadcast<byte[]>> pieces = new ArrayList<>();
    for (long start = 0; start < bytes; start += PIECE_BYTES) {
      byte[] piece = new byte[(int) Math.min(PIECE_BYTES, bytes - start)];
      memory.position(start).get(piece);
      pieces.add(JavaSparkContext.fromSparkContext(spark).broadcast(piece));
    }
    return new WeightsBroadcast(UUID.randomUUID(), weights.dataType(), weights.length(), pieces);
  }

  /** Returns the weights, off the heap. Other tasks read the same array, so none may change it. */
  INDArray value() {
    return ASSEMBLED.computeIfAbsent(id, unused -> assemble());
  }

  private INDArray assemble() {
    INDArray weights = Nd4j.createUninitializedDetached(type, length);
    BytePointer memory = memoryOf(weights);
    for (int i = 0; i < pieces.size(); i++) {
      memory.position((long) i * PIECE_BYTES).put(pieces.get(i).value());
    }
    Nd4j.getAffinityManager().tagLocation(weights, Location.HOST);
    return weights;
  }

  private static BytePointer memoryOf(INDArray array) {
    Nd4j.getAffinityManager().ensureLocation(array, Location.HOST);
    return new BytePointer(array.data().addressPointer());
  }
}
