package io.jccl.dl4j.internal.network;

import static java.util.Objects.requireNonNull;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ReduceOp;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import org.deeplearning4j.nn.api.Trainable;
import org.deeplearning4j.nn.gradient.DefaultGradient;
import org.deeplearning4j.nn.gradient.Gradient;
import org.deeplearning4j.nn.updater.BaseMultiLayerUpdater;
import org.deeplearning4j.nn.updater.UpdaterBlock;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/** The one flat array into which DL4J's backpropagation writes, as an updater lays it out. */
public final class GradientView {
  private final INDArray flat;
  private final Buffer buffer;
  private final Gradient gradient;
  private final @Nullable DeviceArrays device = DeviceArrays.ifOnCuda();

  /**
   * These parts belong to BatchNorm's running mean and variance. They hold the amount by which to
   * change those, where any other part holds a sum over the batch's rows.
   */
  private final List<INDArray> statistics = new ArrayList<>();

  public GradientView(BaseMultiLayerUpdater<?> updater) {
    flat = updater.getFlattenedGradientsView();
    buffer = HostArrays.bufferOf(flat);
    gradient = new DefaultGradient(flat);
    var names = new IdentityHashMap<Trainable, String>();
    updater.getLayersByName().forEach((name, layer) -> names.put(layer, name));
    for (UpdaterBlock block : updater.getUpdaterBlocks()) {
      for (UpdaterBlock.ParamState parameter : block.getLayersAndVariablesInBlock()) {
        INDArray part = parameter.getGradView();
        if (part != null) {
          // The updater finds the layer before the last underscore, and ignores what follows.
          String layerName = requireNonNull(names.get(parameter.getLayer()));
          gradient.setGradientFor(layerName + "_" + parameter.getParamOffsetStart(), part);
          if (!parameter.getLayer().updaterDivideByMinibatch(parameter.getParamName())) {
            statistics.add(part);
          }
        }
      }
    }
  }

  /**
   * Returns the flat array as one view for each parameter. The views have the same shapes on every
   * rank, even one without rows, because clipping takes their norms and a norm's rounding depends
   * on the shape.
   */
  public Gradient gradient() {
    return gradient;
  }

  /**
   * Prepares for {@link #reduce}: zeroes the flat array if this rank has no rows, and otherwise
   * checks that the local gradient lies in it.
   */
  public void prepare(Gradient local, int rows) {
    if (rows == 0) {
      flat.assign(0);
    } else if (addressOf(local.gradient()) != addressOf(flat)) {
      throw new IllegalArgumentException(
          "GradientSync reduces the network's own gradient, but the updater was given another");
    }
  }

  private long addressOf(INDArray vector) {
    return device == null ? HostArrays.bufferOf(vector).address() : DeviceArrays.addressOf(vector);
  }

  /** Sums the ranks' gradients in place, and averages their statistics, weighted by their rows. */
  public void reduce(Communicator communicator, double fractionOfRows) {
    scaleStatistics(fractionOfRows);
    if (device == null) {
      communicator.allReduce(buffer, ReduceOp.SUM);
    } else {
      device.sum(flat, buffer.type(), communicator);
    }
  }

  public void scaleStatistics(double factor) {
    for (INDArray part : statistics) {
      part.muli(factor);
    }
  }
}
