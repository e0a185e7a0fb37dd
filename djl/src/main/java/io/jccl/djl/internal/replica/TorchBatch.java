package io.jccl.djl.internal.replica;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import io.jccl.training.internal.rows.Batch;
import io.jccl.training.internal.rows.Packing;
import io.jccl.training.internal.rows.RowFormat;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/** Rows in direct buffers, which libtorch reads in place. */
public final class TorchBatch implements Batch {
  /** Matrix products may round differently at another alignment, so all batches have libtorch's. */
  private static final int ALIGNMENT = 64;

  private final RowFormat format;
  private final int rows;
  private final Shape featuresShape;
  private final ByteBuffer features;
  private final ByteBuffer labels;
  private final @Nullable ByteBuffer weights;

  TorchBatch(RowFormat format, int rows) {
    this.format = format;
    this.rows = rows;
    featuresShape = new Shape(format.input().batchShape(rows));
    features = allocate(format.input().packing(), format.features());
    labels = allocate(format.labels(), format.labels().width());
    weights = format.hasWeights() ? allocate(format.input().packing(), 1) : null;
  }

  private ByteBuffer allocate(Packing packing, int width) {
    int bytes = Math.toIntExact((long) rows * width * packing.type().bytes());
    return ByteBuffer.allocateDirect(Math.addExact(bytes, 2 * ALIGNMENT))
        .alignedSlice(ALIGNMENT)
        .slice(0, bytes);
  }

  public static DataType typeOf(Packing packing) {
    return packing.doubles() ? DataType.FLOAT64 : DataType.FLOAT32;
  }

  private static ByteBuffer whole(ByteBuffer bytes) {
    return bytes.duplicate().order(ByteOrder.nativeOrder());
  }

  @Override
  public int rows() {
    return rows;
  }

  @Override
  public ByteBuffer featureBytes() {
    return whole(features);
  }

  @Override
  public ByteBuffer labelBytes() {
    return whole(labels);
  }

  @Override
  public @Nullable ByteBuffer weightBytes() {
    return weights == null ? null : whole(weights);
  }

  NDArray features(NDManager manager) {
    return manager.create(featureBytes(), featuresShape, typeOf(format.input().packing()));
  }

  NDArray labels(NDManager manager) {
    Shape shape = new Shape(rows, format.labels().width());
    return manager.create(labelBytes(), shape, typeOf(format.labels()));
  }

  /** Returns the sum of one value for each row, under the rows' weights. */
  NDArray weightedSum(NDArray byRow, NDManager manager) {
    if (weights == null) {
      return byRow.sum();
    }
    DataType type = typeOf(format.input().packing());
    return byRow.mul(manager.create(whole(weights), new Shape(rows), type)).sum();
  }
}
