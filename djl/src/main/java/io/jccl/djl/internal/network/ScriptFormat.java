package io.jccl.djl.internal.network;

import ai.djl.ndarray.NDManager;
import ai.djl.nn.Block;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Optional;
import java.util.stream.Collectors;

/** The format of a network whose bytes are a TorchScript file. */
public record ScriptFormat() implements NetworkFormat {
  /** Throws IllegalArgumentException with the cause, unless the file can be trained as it reads. */
  public static StoredNetwork check(byte[] file) {
    ScriptArchive archive = ScriptArchive.parse(file);
    Optional<String> fixed = archive.operatorWithFixedMode();
    if (fixed.isPresent()) {
      throw new IllegalArgumentException(
          ("The network's %s cannot switch between training and evaluation, as torch.jit.trace has"
                  + " fixed its mode. Make the file with torch.jit.script.")
              .formatted(fixed.get()));
    }
    var network = new StoredNetwork(new ScriptFormat(), file);
    network.open().close();
    return network;
  }

  @Override
  public Block open(byte[] content, NDManager manager) {
    return new ScriptBlock(ScriptArchive.parse(content), manager);
  }

  @Override
  public byte[] store(Block block, byte[] original) {
    ScriptArchive archive = ScriptArchive.parse(original);
    if (!(block instanceof ScriptBlock script)) {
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
  public int[] rowShape(int features) {
    return new int[] {features};
  }

  @Override
  public String toString() {
    return "TorchScript";
  }
}
