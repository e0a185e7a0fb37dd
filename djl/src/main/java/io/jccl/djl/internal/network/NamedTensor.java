package io.jccl.djl.internal.network;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.types.DataType;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.zip.CRC32C;

/** One of a network's parameters or buffers, and what training does with it. */
public record NamedTensor(String name, NDArray array, Role role) {
  /** A float32 holds every whole number up to this one. */
  private static final long MAX_COUNT = 1 << 24;

  public enum Role {
    /** The optimizer changes it. */
    TRAINED,
    /** A forward pass may change it, as it does BatchNorm's running mean. The ranks average it. */
    STATISTIC,
    /** It is a frozen parameter, or a buffer that cannot be averaged, such as a mask or ids. */
    CONSTANT
  }

  /**
   * Lists the tensors of an initialized Block, each once.
   *
   * @throws IllegalArgumentException if the trained ones are not all float32 or all float64
   */
  public static List<NamedTensor> allOf(Block block) {
    DataType type = typeOf(block);
    Set<String> seen = new HashSet<>();
    List<NamedTensor> tensors = new ArrayList<>();
    for (var each : block.getParameters()) {
      Parameter parameter = each.getValue();
      if (!seen.add(parameter.getId())) {
        continue;
      }
      Role role = Role.CONSTANT;
      if (isTrained(parameter)) {
        role = Role.TRAINED;
      } else if (isBuffer(parameter)) {
        // Unfreezing a whole Block asks for the gradients of its buffers too.
        parameter.freeze(true);
        role = canBeAveraged(parameter.getArray(), type) ? Role.STATISTIC : Role.CONSTANT;
      }
      tensors.add(new NamedTensor(each.getKey(), parameter.getArray(), role));
    }
    return tensors;
  }

  /** Returns the type of the trained parameters, or float32 if there are none. */
  public static DataType typeOf(Block block) {
    List<DataType> types =
        block.getParameters().values().stream()
            .filter(NamedTensor::isTrained)
            .map(parameter -> parameter.getArray().getDataType())
            .distinct()
            .toList();
    if (types.isEmpty() || types.equals(List.of(DataType.FLOAT32))) {
      return DataType.FLOAT32;
    }
    if (types.equals(List.of(DataType.FLOAT64))) {
      return DataType.FLOAT64;
    }
    throw new IllegalArgumentException(
        "The parameters to train must be all float32 or all float64, but are " + types);
  }

  private static boolean isBuffer(Parameter parameter) {
    return parameter.getType() == Parameter.Type.RUNNING_MEAN
        || parameter.getType() == Parameter.Type.RUNNING_VAR;
  }

  private static boolean isTrained(Parameter parameter) {
    return parameter.requiresGradient() && !isBuffer(parameter);
  }

  /**
   * Statistics travel in the weights' type. So a buffer can be averaged if it is finite and of that
   * type, or if it is one whole number that the type holds exactly, such as a count of batches.
   */
  private static boolean canBeAveraged(NDArray buffer, DataType type) {
    try (var scope = new TensorScope()) {
      if (buffer.getDataType() == type) {
        return !buffer.isInfinite().logicalOr(buffer.isNaN()).any().getBoolean();
      }
      return buffer.getDataType() == DataType.INT64
          && buffer.size() == 1
          && buffer.abs().toLongArray()[0] <= MAX_COUNT;
    }
  }

  public static long bytesOf(NDArray array) {
    return array.size() * array.getDataType().getNumOfBytes();
  }

  public long checksum() {
    var checksum = new CRC32C();
    try (var scope = new TensorScope()) {
      if (array.size() > 0) {
        checksum.update(array.toByteBuffer(true));
      }
    }
    return checksum.getValue();
  }

  /** Returns all but the values, which is what two replicas must have in common from the start. */
  public String signature() {
    return "%s %s %s".formatted(role, array.getDataType(), array.getShape());
  }
}
