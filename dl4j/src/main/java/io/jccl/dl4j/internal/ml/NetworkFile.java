package io.jccl.dl4j.internal.ml;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.deeplearning4j.util.ModelSerializer.COEFFICIENTS_BIN;
import static org.deeplearning4j.util.ModelSerializer.CONFIGURATION_JSON;

import io.jccl.dl4j.internal.network.Network;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.Properties;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import java.util.zip.ZipOutputStream;
import org.nd4j.linalg.factory.Nd4j;

/**
 * A trained network as a model holds, ships and saves it: DL4J's zip file with a manifest in front.
 * It is never given to DL4J's reader, which would deserialize a Java object that it found inside.
 */
public record NetworkFile(byte[] bytes, int features, int outputs) implements Serializable {
  private static final int FORMAT_VERSION = 1;
  private static final String MANIFEST = "jccl.properties";

  /** Thrown for a sound file that this version cannot read. */
  static final class LaterFormatException extends IOException {
    private static final long serialVersionUID = 1;

    LaterFormatException(int version) {
      super(
          "it has format version %d, and this JCCL reads up to %d. Upgrade JCCL."
              .formatted(version, FORMAT_VERSION));
    }
  }

  public static NetworkFile of(Network network, int features, int outputs) {
    String manifest =
        "format=%s\nfeatures=%s\noutputs=%s\n".formatted(FORMAT_VERSION, features, outputs);
    var bytes = new ByteArrayOutputStream();
    try (var zip = new ZipOutputStream(bytes)) {
      put(zip, MANIFEST, manifest.getBytes(UTF_8));
      put(zip, CONFIGURATION_JSON, network.configuration().getBytes(UTF_8));
      put(zip, COEFFICIENTS_BIN, Nd4j.toByteArray(network.model().params()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return new NetworkFile(bytes.toByteArray(), features, outputs);
  }

  private static void put(ZipOutputStream zip, String name, byte[] content) throws IOException {
    zip.putNextEntry(new ZipEntry(name));
    zip.write(content);
  }

  /** Checks all of the bytes, and that DL4J can build the network. */
  static NetworkFile read(byte[] bytes) throws IOException {
    var manifest = new Properties();
    try (var zip = new ZipInputStream(new ByteArrayInputStream(bytes))) {
      manifest.load(new ByteArrayInputStream(next(zip, MANIFEST)));
    }
    int version = Integer.parseInt(manifest.getProperty("format"));
    if (version > FORMAT_VERSION) {
      throw new LaterFormatException(version);
    }
    networkIn(bytes);
    return new NetworkFile(
        bytes,
        Integer.parseInt(manifest.getProperty("features")),
        Integer.parseInt(manifest.getProperty("outputs")));
  }

  /** A new one each time. */
  public Network network() {
    return networkIn(bytes);
  }

  static Network networkIn(byte[] bytes) {
    try (var zip = new ZipInputStream(new ByteArrayInputStream(bytes))) {
      next(zip, MANIFEST);
      String configuration = new String(next(zip, CONFIGURATION_JSON), UTF_8);
      return Configurations.build(configuration, Nd4j.fromByteArray(next(zip, COEFFICIENTS_BIN)));
    } catch (IOException e) {
      throw new UncheckedIOException(e.getMessage(), e);
    }
  }

  /** Reading an entry to its end checks its CRC. */
  private static byte[] next(ZipInputStream zip, String name) throws IOException {
    ZipEntry entry = zip.getNextEntry();
    if (entry == null || !entry.getName().equals(name)) {
      throw new IOException("the entry " + name + " is missing");
    }
    return zip.readAllBytes();
  }
}
