package io.jccl.djl.internal.network;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.nn.Block;
import io.jccl.djl.internal.network.NamedTensor.Role;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The format of a network whose bytes are a TorchScript file. */
public record ScriptFormat() implements NetworkFormat {
  /**
   * Returns the file's network, and throws IllegalArgumentException with the cause if it is no
   * TorchScript, or if ranks could not train it as one process would.
   */
  public static StoredNetwork check(byte[] file) {
    ScriptArchive archive = ScriptArchive.parse(file);
    Optional<String> fixed = archive.operatorWithFixedMode();
    if (fixed.isPresent()) {
      throw new IllegalArgumentException(
          ("The network's %s cannot switch between training and evaluation, as torch.jit.trace has"
                  + " fixed its mode. Make the file with torch.jit.script.")
              .formatted(fixed.get()));
    }
    if (archive.hasEmbeddingWithMaxNorm()) {
      throw new IllegalArgumentException(
          "An embedding with max_norm changes the rows that each rank looks up, so the replicas"
              + " would differ. Normalize its output instead.");
    }
    var network = new StoredNetwork(new ScriptFormat(), file);
    try (OpenNetwork scratch = network.open()) {
      requireSeparateMemory(scratch.tensors());
    }
    return network;
  }

  /**
   * Each trained tensor moves into memory of its own, which would untie two that view the same
   * memory. DJL does not show a tensor's memory, so this overwrites each and looks at the others.
   */
  private static void requireSeparateMemory(List<NamedTensor> tensors) {
    long[] checksums = tensors.stream().mapToLong(NamedTensor::checksum).toArray();
    for (int i = 0; i < checksums.length; i++) {
      if (tensors.get(i).role() == Role.TRAINED) {
        NDArray array = tensors.get(i).array();
        try (var scope = new TensorScope()) {
          Libtorch.copy(
              scope.manager().full(array.getShape(), -1f - i, array.getDataType()), array);
        }
        checksums[i] = tensors.get(i).checksum();
      }
    }
    for (int i = 0; i < checksums.length; i++) {
      if (tensors.get(i).checksum() != checksums[i]) {
        throw new IllegalArgumentException(
            ("The tensor %s shares its memory with another parameter. To tie weights, assign the"
                    + " Parameter itself, and transpose it in forward.")
                .formatted(tensors.get(i).name()));
      }
    }
  }

  @Override
  public Block open(byte[] content, NDManager manager) {
    return new ScriptBlock(ScriptArchive.parse(content), manager);
  }

  @Override
  public byte[] store(Block block, byte[] original) {
    ScriptArchive archive = ScriptArchive.parse(original);
    // The result joins the original's code with the Block's data, which only that code can read.
    if (!(block instanceof ScriptBlock script) || !script.hasCodeOf(archive)) {
      throw new IllegalArgumentException("The Block was not made by this network's newBlock");
    }
    return archive.withDataOf(script.toArchive()).toBytes();
  }

  @Override
  public void export(byte[] content, OutputStream out) throws IOException {
    out.write(content);
  }

  @Override
  public String codeOf(Block block, byte[] content) {
    return ScriptArchive.parse(content).sources().collect(Collectors.joining());
  }

  @Override
  public Block openWithSparseGradients(byte[] content, NDManager manager) {
    return new ScriptBlock(ScriptArchive.parse(content).withSparseGradients(), manager);
  }

  @Override
  public ForwardSignature signatureOf(Block block) {
    return ((ScriptBlock) block).signature();
  }

  @Override
  public @Nullable BlockInput declared(String argument) {
    return null;
  }

  @Override
  public String toString() {
    return "TorchScript";
  }
}
