package io.jccl.dl4j.internal.checkpoint;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.jccl.dl4j.internal.checkpoint.Checkpoint.Residual;
import io.jccl.dl4j.internal.network.NetworkState;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.zip.CRC32C;
import java.util.zip.CheckedInputStream;
import java.util.zip.CheckedOutputStream;
import org.apache.commons.io.IOUtils;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** A checkpoint's bytes, as docs/training.md gives them. Every later version must read these. */
final class CheckpointFormat {
  private static final byte[] MAGIC = "JCCLCKPT".getBytes(US_ASCII);
  private static final int VERSION = 1;

  private CheckpointFormat() {}

  static void write(Checkpoint checkpoint, OutputStream file) throws IOException {
    var checksum = new CRC32C();
    var out = new DataOutputStream(new CheckedOutputStream(file, checksum));
    out.write(MAGIC);
    out.writeInt(VERSION);
    writeBytes(checkpoint.manifest().getBytes(UTF_8), out);
    writeState(checkpoint.latest(), out);
    out.writeBoolean(checkpoint.best() != null);
    if (checkpoint.best() != null) {
      writeState(checkpoint.best(), out);
    }
    out.writeInt(checkpoint.residuals().size());
    for (Residual residual : checkpoint.residuals()) {
      writeBytes(residual.fetch(), out);
    }
    out.writeInt((int) checksum.getValue());
  }

  private static void writeState(NetworkState state, DataOutputStream out) throws IOException {
    out.writeInt(state.iterations());
    out.writeInt(state.epochs());
    writeBytes(state.weights(), out);
    writeBytes(state.updater(), out);
  }

  private static void writeBytes(byte[] bytes, DataOutputStream out) throws IOException {
    out.writeInt(bytes.length);
    out.write(bytes);
  }

  /** Needs no version, so that damage to the version is not taken for a later one. */
  static boolean isIntact(InputStream file, long length) throws IOException {
    var checksum = new CRC32C();
    var in = new DataInputStream(new CheckedInputStream(file, checksum));
    long rest = length - MAGIC.length - Integer.BYTES;
    return rest >= Integer.BYTES
        && Arrays.equals(in.readNBytes(MAGIC.length), MAGIC)
        && IOUtils.skip(in, rest) == rest
        && (int) checksum.getValue() == in.readInt();
  }

  /**
   * Reads a file that {@link #isIntact}.
   *
   * @throws IllegalArgumentException if a later version wrote it
   */
  static Checkpoint read(FileSystem files, Path file) throws IOException {
    try (FSDataInputStream in = files.open(file)) {
      in.skipNBytes(MAGIC.length);
      int version = in.readInt();
      if (version != VERSION) {
        throw new IllegalArgumentException(
            "The checkpoint %s has format version %d, but this JCCL reads up to %d. Use a later JCCL."
                .formatted(file, version, VERSION));
      }
      String manifest = new String(readBytes(in), UTF_8);
      NetworkState latest = readState(in);
      NetworkState best = in.readBoolean() ? readState(in) : null;
      List<Residual> residuals = new ArrayList<>();
      for (int left = in.readInt(); left > 0; left--) {
        long position = in.getPos();
        residuals.add(() -> readBytesAt(position, files, file));
        in.skipNBytes(in.readInt());
      }
      return new Checkpoint(manifest, latest, best, residuals);
    }
  }

  private static byte[] readBytesAt(long position, FileSystem files, Path file) throws IOException {
    try (FSDataInputStream in = files.open(file)) {
      in.seek(position);
      return readBytes(in);
    }
  }

  private static NetworkState readState(DataInputStream in) throws IOException {
    int iterations = in.readInt();
    int epochs = in.readInt();
    return new NetworkState(readBytes(in), readBytes(in), iterations, epochs);
  }

  private static byte[] readBytes(DataInputStream in) throws IOException {
    return IOUtils.readFully(in, in.readInt());
  }
}
