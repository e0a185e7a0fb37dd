package io.jccl.dl4j.internal.replica;

import io.jccl.dl4j.internal.network.Network;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.DoubleSupplier;
import java.util.function.Supplier;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.commons.lang3.function.Failable;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.conf.CNN2DFormat;
import org.deeplearning4j.nn.gradient.DefaultGradient;
import org.deeplearning4j.nn.gradient.Gradient;
import org.deeplearning4j.nn.layers.FrozenLayer;
import org.deeplearning4j.nn.layers.FrozenLayerWithBackprop;
import org.deeplearning4j.nn.layers.LayerHelper;
import org.deeplearning4j.nn.layers.normalization.BatchNormalization;
import org.deeplearning4j.nn.layers.normalization.BatchNormalizationHelper;
import org.deeplearning4j.nn.layers.wrapper.BaseWrapperLayer;
import org.deeplearning4j.nn.params.BatchNormalizationParamInitializer;
import org.deeplearning4j.nn.workspace.ArrayType;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.jspecify.annotations.Nullable;
import org.nd4j.common.primitives.Pair;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.exception.ND4JOpProfilerException;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Trains one BatchNorm layer on the statistics of all ranks' rows. It takes the place in the layer
 * that DL4J has for cuDNN's implementation, and the layer goes on to update its running mean and
 * variance from the statistics that this gives it.
 *
 * <p>With n values of a channel on all ranks, x their normalised values and e their gradients from
 * above, the gradient to pass down is {@code gamma / deviation * (e - sum(e) / n - x * sum(e * x) /
 * n)}. So each pass needs one sum over the ranks.
 */
final class SyncBatchNorm implements BatchNormalizationHelper {
  private static final String HELPER_FIELD = "helper";

  /**
   * Carries a failure out of the layer. DL4J swallows any other exception of a helper, and then
   * normalises the rank's own rows instead.
   */
  private static final class Failure extends ND4JOpProfilerException {
    private static final long serialVersionUID = 1;

    Failure(Throwable cause) {
      super(cause);
    }
  }

  private final BatchNormalization layer;
  private final Consumer<double[]> sumOverRanks;
  private final int channels;
  private final double[] means;
  private final double[] variances;
  private double count;

  SyncBatchNorm(BatchNormalization layer, Consumer<double[]> sumOverRanks) {
    this.layer = layer;
    this.sumOverRanks = sumOverRanks;
    channels = Math.toIntExact(layer.layerConf().getNOut());
    means = new double[channels];
    variances = new double[channels];
  }

  /** Returns the BatchNorm layers that train. A frozen one uses its running statistics. */
  static List<BatchNormalization> layersOf(Network network) {
    List<BatchNormalization> found = new ArrayList<>();
    for (Layer each : network.layers()) {
      Layer layer = each;
      while (layer instanceof BaseWrapperLayer wrapper
          && !(layer instanceof FrozenLayer || layer instanceof FrozenLayerWithBackprop)) {
        layer = wrapper.getUnderlying();
      }
      if (layer instanceof BatchNormalization normalisation) {
        found.add(normalisation);
      }
    }
    return found;
  }

  /**
   * Runs a training pass with these helpers in their layers. Each layer then gets its own helper
   * back, so that evaluation does not communicate.
   */
  static double during(List<SyncBatchNorm> helpers, DoubleSupplier pass) {
    List<@Nullable LayerHelper> own = new ArrayList<>();
    helpers.forEach(each -> own.add(each.layer.getHelper()));
    helpers.forEach(each -> each.install(each));
    try {
      return pass.getAsDouble();
    } catch (Failure failure) {
      return ExceptionUtils.<Double>rethrow(Objects.requireNonNull(failure.getCause()));
    } finally {
      for (int i = 0; i < helpers.size(); i++) {
        helpers.get(i).install(own.get(i));
      }
    }
  }

  private void install(@Nullable LayerHelper helper) {
    Failable.run(() -> FieldUtils.writeField(layer, HELPER_FIELD, helper, true));
  }

  private static <T> T withoutFallback(Supplier<T> action) {
    try {
      return action.get();
    } catch (RuntimeException | Error e) {
      throw new Failure(e);
    }
  }

  @Override
  public INDArray preOutput(
      INDArray input,
      boolean training,
      long[] shape,
      @Nullable INDArray gamma,
      @Nullable INDArray beta,
      INDArray runningMean,
      INDArray runningVariance,
      double decay,
      double epsilon,
      CNN2DFormat format,
      LayerWorkspaceMgr memory) {
    return withoutFallback(
        () -> forward(new ChannelValues(input, channels, format), epsilon, memory));
  }

  private INDArray forward(ChannelValues input, double epsilon, LayerWorkspaceMgr memory) {
    double[] sums = new double[2 * channels + 1];
    input.addSums(input, sums);
    sums[2 * channels] = input.countPerChannel();
    sumOverRanks.accept(sums);
    count = sums[2 * channels];
    double[] gamma = scaleOrShift(BatchNormalizationParamInitializer.GAMMA);
    double[] beta = scaleOrShift(BatchNormalizationParamInitializer.BETA);
    double[] factors = new double[channels];
    double[] constants = new double[channels];
    for (int c = 0; c < channels; c++) {
      means[c] = sums[c] / count;
      variances[c] = Math.max(0, sums[channels + c] / count - means[c] * means[c]);
      factors[c] = gamma[c] / Math.sqrt(variances[c] + epsilon);
      constants[c] = beta[c] - factors[c] * means[c];
    }
    return input.combine(
        factors, input, new double[channels], constants, memory, ArrayType.ACTIVATIONS);
  }

  /** DL4J's own pass applies locked values only if both differ from their defaults. */
  private double[] scaleOrShift(String name) {
    var configuration = layer.layerConf();
    if (!configuration.isLockGammaBeta()) {
      return layer.getParam(name).toDoubleVector();
    }
    boolean applies = configuration.getGamma() != 1 && configuration.getBeta() != 0;
    double[] locked = new double[channels];
    Arrays.fill(
        locked,
        name.equals(BatchNormalizationParamInitializer.GAMMA)
            ? (applies ? configuration.getGamma() : 1)
            : (applies ? configuration.getBeta() : 0));
    return locked;
  }

  @Override
  public Pair<Gradient, INDArray> backpropGradient(
      INDArray input,
      INDArray fromAbove,
      long[] shape,
      INDArray gamma,
      @Nullable INDArray beta,
      INDArray gammaGradient,
      INDArray betaGradient,
      double epsilon,
      CNN2DFormat format,
      LayerWorkspaceMgr memory) {
    return withoutFallback(
        () -> {
          var values = new ChannelValues(input, channels, format);
          var gradients = new ChannelValues(fromAbove, channels, format);
          double[] sums = normalisedSums(values, gradients, epsilon);
          // Gamma and beta get the sums of this rank's rows alone, since the step adds up the
          // ranks' gradients.
          Gradient own = new DefaultGradient();
          own.setGradientFor(
              BatchNormalizationParamInitializer.GAMMA, assign(gammaGradient, sums, channels));
          own.setGradientFor(
              BatchNormalizationParamInitializer.BETA, assign(betaGradient, sums, 0));
          sumOverRanks.accept(sums);
          return new Pair<>(
              own, passDown(values, gradients, gamma.toDoubleVector(), sums, epsilon, memory));
        });
  }

  /** Returns each channel's sum(e), and then each one's sum(e * x). */
  private double[] normalisedSums(ChannelValues values, ChannelValues gradients, double epsilon) {
    double[] sums = new double[2 * channels];
    gradients.addSums(values, sums);
    for (int c = 0; c < channels; c++) {
      sums[channels + c] =
          (sums[channels + c] - means[c] * sums[c]) / Math.sqrt(variances[c] + epsilon);
    }
    return sums;
  }

  private INDArray passDown(
      ChannelValues values,
      ChannelValues gradients,
      double[] gamma,
      double[] sums,
      double epsilon,
      LayerWorkspaceMgr memory) {
    double[] ofGradients = new double[channels];
    double[] ofValues = new double[channels];
    double[] constants = new double[channels];
    for (int c = 0; c < channels; c++) {
      double deviation = Math.sqrt(variances[c] + epsilon);
      ofGradients[c] = gamma[c] / deviation;
      ofValues[c] = -ofGradients[c] * sums[channels + c] / count / deviation;
      constants[c] = -ofGradients[c] * sums[c] / count - ofValues[c] * means[c];
    }
    return gradients.combine(
        ofGradients, values, ofValues, constants, memory, ArrayType.ACTIVATION_GRAD);
  }

  private INDArray assign(INDArray target, double[] values, int first) {
    return target.assign(
        Nd4j.createFromArray(Arrays.copyOfRange(values, first, first + channels))
            .reshape(target.shape()));
  }

  @Override
  public INDArray getMeanCache(DataType type) {
    return likeRunningMean(means, type);
  }

  @Override
  public INDArray getVarCache(DataType type) {
    return likeRunningMean(variances, type);
  }

  private INDArray likeRunningMean(double[] values, DataType type) {
    return Nd4j.create(
        values, layer.getParam(BatchNormalizationParamInitializer.GLOBAL_MEAN).shape(), type);
  }

  @Override
  public boolean checkSupported(double epsilon, boolean fixedGammaBeta) {
    return true;
  }

  @Override
  public boolean checkSupported() {
    return true;
  }

  @Override
  public Map<String, Long> helperMemoryUse() {
    return Map.of();
  }
}
