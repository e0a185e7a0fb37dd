package io.jccl.dl4j.internal.replica;

import io.jccl.Buffer;
import io.jccl.dl4j.internal.network.HostArrays;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import org.deeplearning4j.nn.conf.CNN2DFormat;
import org.deeplearning4j.nn.workspace.ArrayType;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.shape.Shape;

/**
 * A layer's values as BatchNorm sees them. In memory they cycle through the channels, with a
 * <i>run</i> of consecutive values for each: an image's pixels under NCHW, and otherwise one value.
 * The arithmetic is in float64, whatever the values' type.
 */
final class ChannelValues {
  private final INDArray array;
  private final DataType originalType;
  private final ByteBuffer bytes;
  private final boolean doubles;
  private final int length;
  private final int channels;
  private final int runLength;

  /** The values have four dimensions. DL4J gives those of a dense layer two more, of the size 1. */
  ChannelValues(INDArray values, int channels, CNN2DFormat format) {
    originalType = values.dataType();
    doubles = originalType == DataType.DOUBLE;
    INDArray typed = values.castTo(doubles ? DataType.DOUBLE : DataType.FLOAT);
    array =
        typed.ordering() == 'c' && Shape.hasDefaultStridesForShape(typed) ? typed : typed.dup('c');
    bytes = bytesOf(array);
    length = Math.toIntExact(array.length());
    this.channels = channels;
    runLength = format == CNN2DFormat.NHWC ? 1 : (int) (length / array.size(0) / channels);
  }

  private static ByteBuffer bytesOf(INDArray array) {
    return Buffer.wrap(
            HostArrays.addressOf(array), HostArrays.typeOf(array.dataType()), array.length())
        .asByteBuffer();
  }

  long countPerChannel() {
    return length / channels;
  }

  private double at(int index) {
    return doubles ? bytes.getDouble(index * Double.BYTES) : bytes.getFloat(index * Float.BYTES);
  }

  /**
   * Adds each channel's sum of these values to {@code sums[channel]}, and its sum of their products
   * with the other values to {@code sums[channels + channel]}.
   */
  void addSums(ChannelValues others, double[] sums) {
    for (int start = 0; start < length; start += channels * runLength) {
      for (int c = 0, i = start; c < channels; c++) {
        double sum = 0;
        double products = 0;
        for (int end = i + runLength; i < end; i++) {
          sum += at(i);
          products += at(i) * others.at(i);
        }
        sums[c] += sum;
        sums[channels + c] += products;
      }
    }
    keepReachable(others);
  }

  /** Returns {@code factors * these + othersFactors * others + constants}, by channel. */
  INDArray combine(
      double[] factors,
      ChannelValues others,
      double[] othersFactors,
      double[] constants,
      LayerWorkspaceMgr memory,
      ArrayType place) {
    INDArray result = memory.createUninitialized(place, array.dataType(), array.shape(), 'c');
    ByteBuffer target = bytesOf(result);
    for (int start = 0; start < length; start += channels * runLength) {
      for (int c = 0, i = start; c < channels; c++) {
        for (int end = i + runLength; i < end; i++) {
          double value = factors[c] * at(i) + othersFactors[c] * others.at(i) + constants[c];
          if (doubles) {
            target.putDouble(i * Double.BYTES, value);
          } else {
            target.putFloat(i * Float.BYTES, (float) value);
          }
        }
      }
    }
    keepReachable(others);
    return memory.castTo(place, originalType, result, false);
  }

  /**
   * Keeps both arrays reachable up to this call. Outside a workspace, the garbage collector could
   * otherwise free an array while a loop still reads its bytes.
   */
  @SuppressWarnings("ReachabilityFenceUsage") // A loop that throws needs no fence.
  private void keepReachable(ChannelValues others) {
    Reference.reachabilityFence(array);
    Reference.reachabilityFence(others.array);
  }
}
