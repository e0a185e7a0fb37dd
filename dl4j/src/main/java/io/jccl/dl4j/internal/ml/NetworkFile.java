package io.jccl.dl4j.internal.ml;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.deeplearning4j.util.ModelSerializer.COEFFICIENTS_BIN;
import static org.deeplearning4j.util.ModelSerializer.CONFIGURATION_JSON;

import io.jccl.dl4j.internal.network.Configurations;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.ml.internal.stage.ModelFile;
import io.jccl.ml.internal.stage.ModelFile.LaterFormatException;
import io.jccl.ml.internal.transform.ModelSignature;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Properties;
import java.util.zip.Deflater;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import java.util.zip.ZipOutputStream;
import org.apache.commons.io.function.IOSupplier;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * A trained network as a model holds it, and the file that it is saved in: DL4J's zip file with a
 * manifest in front. The file is never given to DL4J's reader, which would deserialize a Java
 * object that it found inside.
 *
 * @param configuration DL4J's JSON
 * @param weights DL4J's flat array, which nothing may change. It lies off the heap, and is streamed
 *     to and from the file
 */
public record NetworkFile(String configuration, INDArray weights, ModelSignature signature)
    implements ModelFile {
  private static final int FORMAT_VERSION = 2;
  private static final String MANIFEST = "jccl.properties";
  private static final String HEADS = "heads.json";
  private static final int BUFFER_BYTES = 1 << 16;

  /** Takes over the network's weights, so the network must not be trained any further. */
  public static NetworkFile of(Network network, ModelSignature signature) {
    return new NetworkFile(network.configuration(), network.model().params(), signature);
  }

  /** Returns a new network, with a copy of the weights. */
  public Network network() {
    return Configurations.build(configuration, weights.dup());
  }

  @Override
  public void writeTo(OutputStream file) throws IOException {
    String manifest =
        "format=%s\nfeatures=%s\noutputs=%s\n"
            .formatted(signature.formatVersion(), signature.features(), signature.outputs());
    String heads = signature.headsJson();
    try (var zip = new ZipOutputStream(new BufferedOutputStream(file, BUFFER_BYTES))) {
      zip.putNextEntry(new ZipEntry(MANIFEST));
      zip.write(manifest.getBytes(UTF_8));
      zip.putNextEntry(new ZipEntry(CONFIGURATION_JSON));
      zip.write(configuration.getBytes(UTF_8));
      zip.closeEntry();
      // Trained weights hardly shrink, and compressing them would take most of a save's time.
      zip.setLevel(Deflater.NO_COMPRESSION);
      zip.putNextEntry(new ZipEntry(COEFFICIENTS_BIN));
      var values = new DataOutputStream(new BufferedOutputStream(zip, BUFFER_BYTES));
      Nd4j.write(weights, values);
      values.flush();
      if (heads != null) {
        zip.putNextEntry(new ZipEntry(HEADS));
        zip.write(heads.getBytes(UTF_8));
      }
    }
  }

  /**
   * Checks all of the file, and that DL4J can build the network. The file is read twice: ND4J
   * allocates whatever length it finds, so the weights' CRC is checked before ND4J sees them.
   */
  public static NetworkFile read(IOSupplier<InputStream> file) throws IOException {
    var manifest = new Properties();
    String configuration;
    String heads;
    try (ZipInputStream zip = open(file)) {
      manifest.load(next(zip, MANIFEST));
      int version = Integer.parseInt(manifest.getProperty("format"));
      if (version > FORMAT_VERSION) {
        throw new LaterFormatException(version, FORMAT_VERSION);
      }
      configuration = new String(next(zip, CONFIGURATION_JSON).readAllBytes(), UTF_8);
      next(zip, COEFFICIENTS_BIN).transferTo(OutputStream.nullOutputStream());
      heads = version == 1 ? null : new String(next(zip, HEADS).readAllBytes(), UTF_8);
    }
    try (ZipInputStream zip = open(file)) {
      next(zip, MANIFEST);
      next(zip, CONFIGURATION_JSON);
      var values = new BufferedInputStream(next(zip, COEFFICIENTS_BIN), BUFFER_BYTES);
      return of(
          Configurations.build(configuration, Nd4j.read(new DataInputStream(values))),
          ModelSignature.parse(
              Integer.parseInt(manifest.getProperty("features")),
              Integer.parseInt(manifest.getProperty("outputs")),
              heads));
    }
  }

  private static ZipInputStream open(IOSupplier<InputStream> file) throws IOException {
    return new ZipInputStream(new BufferedInputStream(file.get(), BUFFER_BYTES));
  }

  /** Moves on to the entry of this name. Reading an entry to its end checks its CRC. */
  private static InputStream next(ZipInputStream zip, String name) throws IOException {
    ZipEntry entry = zip.getNextEntry();
    if (entry == null || !entry.getName().equals(name)) {
      throw new IOException("the entry " + name + " is missing");
    }
    return zip;
  }
}
