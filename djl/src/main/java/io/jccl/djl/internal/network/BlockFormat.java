package io.jccl.djl.internal.network;

import ai.djl.engine.EngineException;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.nn.SymbolBlock;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * The format of a network that Java code builds as a Block. Its bytes are the Block's tensors, as
 * an encoded NDList.
 *
 * @param blocks is Serializable, and builds a new Block on each call
 * @param inputs the arguments for which the Block is initialized, and then any of recurrent state
 */
public record BlockFormat(Supplier<Block> blocks, List<BlockInput> inputs)
    implements NetworkFormat {
  /** A trial has two rows, as BatchNorm cannot train on one. */
  private static final int TRIAL_ROWS = 2;

  /** Returns the network with the weights that its initializers draw from this seed. */
  public StoredNetwork initialize(long seed) {
    try (NDManager manager = Libtorch.newManager()) {
      return new StoredNetwork(this, encode(build(manager, seed)));
    }
  }

  private Block build(NDManager manager, long seed) {
    Shape[] batch = required().map(input -> input.batchShape(TRIAL_ROWS)).toArray(Shape[]::new);
    Supplier<Block> initialized =
        () -> {
          Block block = blocks.get();
          requireNoModuleLoadedByDjl(block);
          block.initialize(manager, DataType.FLOAT32, batch);
          return block;
        };
    try {
      return SharedGenerator.call(seed, initialized).value();
    } catch (EngineException | IndexOutOfBoundsException e) {
      throw new IllegalArgumentException(
          "The Block does not take rows of the shape %s: %s"
              .formatted(StringUtils.join(inputs, " and "), e.getMessage()),
          e);
    }
  }

  /** Refuses a module that DJL has loaded, whose buffers could not be kept equal on all ranks. */
  public static void requireNoModuleLoadedByDjl(Block block) {
    if (block instanceof SymbolBlock) {
      throw new IllegalArgumentException(
          "The Block holds a TorchScript module that DJL has loaded, which hides its buffers and"
              + " trains in evaluation mode. Load the file with TorchNetwork.load.");
    }
    block.getChildren().values().forEach(BlockFormat::requireNoModuleLoadedByDjl);
  }

  @Override
  public Block open(byte[] content, NDManager manager) {
    Block block = build(manager, 0);
    try (var scope = new TensorScope()) {
      NDList stored = NDList.decode(scope.manager(), content);
      NDList own = tensorsOf(block);
      requireSameShapes(stored, own);
      for (int i = 0; i < own.size(); i++) {
        Libtorch.copy(stored.get(i), own.get(i));
      }
    }
    return block;
  }

  private static void requireSameShapes(NDList stored, NDList own) {
    if (!Arrays.equals(stored.getShapes(), own.getShapes())) {
      throw new IllegalArgumentException(
          "The Block has parameters of the shapes %s, but the network's weights have the shapes %s"
              .formatted(List.of(own.getShapes()), List.of(stored.getShapes())));
    }
  }

  /** Returns new handles of the Block's tensors, which bear their whole names. */
  private static NDList tensorsOf(Block block) {
    var tensors = new NDList();
    for (var parameter : block.getParameters()) {
      NDArray tensor = parameter.getValue().getArray().stopGradient();
      tensor.setName(parameter.getKey());
      tensors.add(tensor);
    }
    return tensors;
  }

  private static byte[] encode(Block block) {
    try (NDList tensors = tensorsOf(block)) {
      StoredNetwork.requireWithinLimit(tensors.stream().mapToLong(NamedTensor::bytesOf).sum());
      return tensors.encode();
    }
  }

  @Override
  public byte[] store(Block block, byte[] original) {
    try (var scope = new TensorScope()) {
      requireSameShapes(NDList.decode(scope.manager(), original), tensorsOf(block));
    }
    return encode(block);
  }

  @Override
  public void export(byte[] content, OutputStream out) throws IOException {
    try (var scope = new TensorScope()) {
      NDList.decode(scope.manager(), content).encode(out, NDList.Encoding.NPZ);
    }
  }

  /** A Block's code is described by its children's names, in which DJL includes their classes. */
  @Override
  public String codeOf(Block block, byte[] content) {
    return block.getChildren().stream()
        .map(child -> child.getKey() + codeOf(child.getValue(), content))
        .toList()
        .toString();
  }

  @Override
  public Block openWithSparseGradients(byte[] content, NDManager manager) {
    Block block = open(content, manager);
    BlockParts.makeGradientsSparse(block);
    return block;
  }

  private Stream<BlockInput> required() {
    return inputs.stream().filter(input -> !input.isState());
  }

  @Override
  public ForwardSignature signatureOf(Block block) {
    List<String> names = required().map(BlockInput::name).toList();
    return new ForwardSignature(names, inputs.size() - names.size(), false, List.of());
  }

  @Override
  public @Nullable BlockInput declared(String argument) {
    return required().filter(input -> input.name().equals(argument)).findFirst().orElse(null);
  }

  /** Returns the first output, in evaluation mode, for some fixed rows. */
  public double[] trialOutputs(OpenNetwork network) {
    try (var scope = new TensorScope()) {
      try {
        return trialOutputs(network, DataType.FLOAT32, scope.manager());
      } catch (EngineException withNumbers) {
        return trialOutputs(network, DataType.INT64, scope.manager());
      }
    }
  }

  /**
   * Runs the trial, with the given type for any input that declares none. The rows' numbers all
   * differ and are below 1, so that as ids they are 0. Lengths and masks are 1.
   */
  private double[] trialOutputs(OpenNetwork network, DataType undeclared, NDManager manager) {
    var arguments = new NDList();
    for (BlockInput input : required().toList()) {
      Shape shape = input.batchShape(TRIAL_ROWS);
      NDArray values =
          network.signature().paddingOf(input.name()) == null
              ? manager.linspace(0.1f, 0.9f, Math.toIntExact(shape.size())).reshape(shape)
              : manager.ones(shape);
      arguments.add(values.toType(Objects.requireNonNullElse(input.type(), undeclared), false));
    }
    return Libtorch.numbersOf(
        Libtorch.withGradients(false, () -> network.run(arguments, false, 0)).head());
  }

  @Override
  public String toString() {
    return "DJL Block";
  }
}
