package io.jccl.djl;

import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataDesc;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import io.jccl.djl.internal.network.BlockFormat;
import io.jccl.djl.internal.network.BlockInput;
import io.jccl.djl.internal.network.ScriptFormat;
import io.jccl.djl.internal.network.StoredNetwork;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.stream.LongStream;

/**
 * A PyTorch network with its weights: a TorchScript module, or a DJL Block. It never changes, and
 * holds only bytes on the heap, up to 1 GiB. So it needs no closing, and can be sent to tasks.
 */
public final class TorchNetwork implements Serializable {
  private static final long serialVersionUID = 1;

  /** Builds a new Block, of the same structure on each call. A Block itself cannot be sent. */
  @FunctionalInterface
  public interface BlockSupplier extends Supplier<Block>, Serializable {}

  private final StoredNetwork stored;

  TorchNetwork(StoredNetwork stored) {
    this.stored = stored;
  }

  StoredNetwork stored() {
    return stored;
  }

  /**
   * Reads a file of {@code torch.jit.script(model).save(path)}. Parameters that have {@code
   * requires_grad=False} there are frozen.
   *
   * @throws IllegalArgumentException if the file is damaged, too large or no TorchScript; or if
   *     tracing has fixed the mode of its dropout or BatchNorm
   */
  public static TorchNetwork load(Path file) throws IOException {
    try (InputStream in = Files.newInputStream(file)) {
      StoredNetwork.requireWithinLimit(Files.size(file));
      return load(in);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException("Cannot load %s. %s".formatted(file, e.getMessage()), e);
    }
  }

  /** As {@link #load(Path)}. It leaves the stream open. */
  public static TorchNetwork load(InputStream file) throws IOException {
    byte[] content = file.readNBytes(StoredNetwork.MAX_BYTES + 1);
    StoredNetwork.requireWithinLimit(content.length);
    return new TorchNetwork(ScriptFormat.check(content));
  }

  /** As {@link #of(BlockSupplier, Shape, long)}, with the seed 0. */
  public static TorchNetwork of(BlockSupplier blocks, Shape row) {
    return of(blocks, row, 0);
  }

  /**
   * Initializes a Block in float32. Parameters that the supplier has frozen stay frozen.
   *
   * @param row the shape of one row's features, without the batch's dimension
   * @param seed decides what the Block's initializers draw
   * @throws IllegalArgumentException if the Block does not take that shape
   */
  public static TorchNetwork of(BlockSupplier blocks, Shape row, long seed) {
    if (row.isScalar()) {
      throw new IllegalArgumentException("A row's shape needs sizes of at least 1, but is " + row);
    }
    return new TorchNetwork(
        new BlockFormat(blocks, List.of(BlockInput.single(sizesOf(row)))).initialize(seed));
  }

  /**
   * As {@link #of(BlockSupplier, Shape, long)}, for a Block with several arguments. Their names
   * count as those of a TorchScript module do, and the tensors of recurrent state are named {@code
   * state}, {@code state1} and so on.
   *
   * @param inputs each argument's name, type and shape for one row, in order. The shape is empty
   *     for a single id, and for a sequence has any length that the Block takes
   */
  public static TorchNetwork of(BlockSupplier blocks, List<DataDesc> inputs, long seed) {
    List<String> names =
        inputs.stream().map(DataDesc::getName).filter(Objects::nonNull).distinct().toList();
    if (inputs.isEmpty() || names.size() != inputs.size()) {
      throw new IllegalArgumentException(
          "A Block needs inputs that each have a name of their own, but has " + names);
    }
    List<BlockInput> arguments =
        inputs.stream()
            .map(
                each ->
                    new BlockInput(each.getName(), sizesOf(each.getShape()), each.getDataType()))
            .toList();
    return new TorchNetwork(new BlockFormat(blocks, arguments).initialize(seed));
  }

  private static int[] sizesOf(Shape row) {
    if (LongStream.of(row.getShape()).anyMatch(size -> size < 1)) {
      throw new IllegalArgumentException("A row's shape needs sizes of at least 1, but is " + row);
    }
    return LongStream.of(row.getShape()).mapToInt(Math::toIntExact).toArray();
  }

  /**
   * Returns a new Block with these weights, to run or to train with DJL. It lists a TorchScript
   * module's buffers among its parameters, as frozen ones.
   *
   * @param manager a manager of {@link TorchEngine#load}, which frees the Block when it closes
   */
  public Block newBlock(NDManager manager) {
    return stored.format().open(stored.content(), manager);
  }

  /**
   * Returns this network with the present weights of a Block that {@link #newBlock} has made.
   *
   * @throws IllegalArgumentException if the Block has other TorchScript code, or if the network is
   *     a DJL Block whose parameters have other shapes
   */
  public TorchNetwork withWeightsOf(Block block) {
    return new TorchNetwork(stored.withWeightsOf(block));
  }

  /**
   * Writes a file for Python. A TorchScript module is written for {@code torch.jit.load}, with its
   * own code and extra files. A Block's parameters are written by name, for {@code numpy.load}. If
   * writing fails, a file of that name stays as it was.
   */
  public void save(Path file) throws IOException {
    Path partial = file.resolveSibling("." + UUID.randomUUID() + ".partial");
    try {
      try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(partial))) {
        save(out);
      }
      Files.move(partial, file, StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(partial);
    }
  }

  /** As {@link #save(Path)}. It leaves the stream open. */
  public void save(OutputStream file) throws IOException {
    stored.format().export(stored.content(), file);
  }

  @Override
  public String toString() {
    return stored.toString();
  }
}
