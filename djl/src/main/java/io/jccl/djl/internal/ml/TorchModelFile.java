package io.jccl.djl.internal.ml;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import io.jccl.djl.internal.network.BlockFormat;
import io.jccl.djl.internal.network.BlockInput;
import io.jccl.djl.internal.network.NetworkFormat;
import io.jccl.djl.internal.network.OpenNetwork;
import io.jccl.djl.internal.network.ScriptFormat;
import io.jccl.djl.internal.network.StoredNetwork;
import io.jccl.ml.internal.stage.ModelFile;
import io.jccl.ml.internal.stage.ModelFile.LaterFormatException;
import io.jccl.ml.internal.transform.ModelSignature;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.zip.Deflater;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import java.util.zip.ZipOutputStream;
import org.apache.commons.io.function.IOSupplier;

/**
 * A network in a saved stage. It is a zip of {@code manifest.json} and either {@code network.pt},
 * which Python loads, or a Block's {@code supplier.ser} and {@code parameters.ndlist}.
 */
public record TorchModelFile(StoredNetwork network, ModelSignature signature) implements ModelFile {
  private static final int FORMAT_VERSION = 2;
  private static final String MANIFEST = "manifest.json";
  private static final String SCRIPT = "network.pt";
  private static final String SUPPLIER = "supplier.ser";
  private static final String PARAMETERS = "parameters.ndlist";
  private static final String HEADS = "heads.json";
  private static final int MAX_TRIAL_OUTPUTS = 32;

  /** Processors round differently, so trial outputs may differ by this part of the largest one. */
  private static final double TRIAL_TOLERANCE = 1e-3;

  /** The names of the fields are part of the format. The Gson of Spark 3.5 cannot fill a record. */
  private static final class TorchManifest {
    int version;
    int features;
    int outputs;
    int[] blockRowShape = {};
    BlockInput[] blockInputs = {};
    double[] blockTrialOutputs = {};
  }

  @Override
  public void writeTo(OutputStream file) throws IOException {
    var manifest = new TorchManifest();
    manifest.version = signature.formatVersion();
    manifest.features = signature.features();
    manifest.outputs = signature.outputs();
    try (var zip = new ZipOutputStream(file)) {
      zip.setLevel(Deflater.NO_COMPRESSION);
      if (network.format() instanceof BlockFormat block) {
        if (block.inputs().get(0).type() == null) {
          manifest.blockRowShape = block.inputs().get(0).shape();
        } else {
          manifest.blockInputs = block.inputs().toArray(BlockInput[]::new);
          manifest.version = FORMAT_VERSION;
        }
        manifest.blockTrialOutputs = trialOutputsOf(network, block);
        put(zip, SUPPLIER, SupplierBytes.write(block.blocks()));
        put(zip, PARAMETERS, network.content());
      } else {
        put(zip, SCRIPT, network.content());
      }
      String heads = signature.headsJson();
      if (heads != null) {
        put(zip, HEADS, heads.getBytes(UTF_8));
      }
      put(zip, MANIFEST, new Gson().toJson(manifest).getBytes(UTF_8));
    }
  }

  private static void put(ZipOutputStream zip, String name, byte[] content) throws IOException {
    zip.putNextEntry(new ZipEntry(name));
    zip.write(content);
  }

  /** Reads the file, and checks that its network can be built. */
  public static TorchModelFile read(IOSupplier<InputStream> file) throws IOException {
    Map<String, byte[]> entries = new HashMap<>();
    try (var zip = new ZipInputStream(file.get())) {
      for (ZipEntry entry = zip.getNextEntry(); entry != null; entry = zip.getNextEntry()) {
        byte[] content = zip.readNBytes(StoredNetwork.MAX_BYTES + 1);
        StoredNetwork.requireWithinLimit(content.length);
        entries.put(entry.getName(), content);
      }
    }
    TorchManifest manifest =
        new Gson().fromJson(new String(entry(entries, MANIFEST), UTF_8), TorchManifest.class);
    if (manifest.version > FORMAT_VERSION) {
      throw new LaterFormatException(manifest.version, FORMAT_VERSION);
    }
    boolean isScript = entries.containsKey(SCRIPT);
    List<BlockInput> inputs =
        manifest.blockInputs.length == 0
            ? List.of(BlockInput.single(manifest.blockRowShape))
            : List.of(manifest.blockInputs);
    NetworkFormat format =
        isScript
            ? new ScriptFormat()
            : new BlockFormat(SupplierBytes.read(entry(entries, SUPPLIER)), inputs);
    var network = new StoredNetwork(format, entry(entries, isScript ? SCRIPT : PARAMETERS));
    if (format instanceof BlockFormat block) {
      requireSameOutputs(manifest.blockTrialOutputs, trialOutputsOf(network, block));
    } else {
      network.open().close();
    }
    String heads = entries.containsKey(HEADS) ? new String(entry(entries, HEADS), UTF_8) : null;
    return new TorchModelFile(
        network, ModelSignature.parse(manifest.features, manifest.outputs, heads));
  }

  /**
   * Returns the first outputs of a Block for fixed rows. JSON has no infinity and no NaN, so those
   * count as 0.
   */
  private static double[] trialOutputsOf(StoredNetwork network, BlockFormat block) {
    try (OpenNetwork open = network.open()) {
      return DoubleStream.of(block.trialOutputs(open))
          .limit(MAX_TRIAL_OUTPUTS)
          .map(value -> Double.isFinite(value) ? value : 0)
          .toArray();
    }
  }

  /**
   * The file holds only the name of the code that builds a Block. If that code has been edited, it
   * may build another network that takes the same weights.
   */
  private static void requireSameOutputs(double[] saved, double[] now) throws IOException {
    double limit = TRIAL_TOLERANCE * DoubleStream.of(saved).map(Math::abs).max().orElse(0);
    if (saved.length != now.length
        || !IntStream.range(0, now.length).allMatch(i -> Math.abs(saved[i] - now[i]) <= limit)) {
      throw new IOException(
          "its supplier now builds a Block that computes other outputs than the saved one did");
    }
  }

  private static byte[] entry(Map<String, byte[]> entries, String name) throws IOException {
    byte[] content = entries.get(name);
    if (content == null) {
      throw new IOException("it has no " + name);
    }
    return content;
  }

  @Override
  public String toString() {
    return network.toString();
  }
}
