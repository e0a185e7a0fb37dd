package io.jccl.training.internal.snapshot;

import static java.util.Objects.requireNonNull;

import io.jccl.training.internal.state.ScratchFile;
import java.io.Closeable;
import java.io.IOException;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import org.apache.commons.io.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * The pieces of one snapshot that one rank has kept. They lie in a scratch file, so they take no
 * memory that a container must have. If the file cannot be made or written, the part holds no
 * pieces from then on and the fit goes on, since it can do without any snapshot.
 */
final class SnapshotPart implements Closeable {
  private final SnapshotLabel label;
  private final Map<Integer, Long> positions = new HashMap<>();
  private @Nullable ScratchFile file;

  SnapshotPart(SnapshotLabel label, ScratchFile.Factory files) {
    this.label = label;
    try {
      file = files.newScratchFile();
    } catch (IOException noRoom) {
      file = null;
    }
  }

  SnapshotLabel label() {
    return label;
  }

  synchronized void add(int piece, byte[] bytes) {
    try {
      if (file != null) {
        positions.put(piece, file.append(bytes));
      }
    } catch (IOException noRoom) {
      close();
    }
  }

  synchronized BitSet pieces() {
    var held = new BitSet();
    positions.keySet().forEach(held::set);
    return held;
  }

  /** Fills the target with one of the {@link #pieces}. */
  synchronized void read(int piece, byte[] target) throws IOException {
    if (file == null) {
      throw new IOException("The snapshot's file is closed");
    }
    try {
      file.read(requireNonNull(positions.get(piece)), target, target.length);
    } catch (IOException e) {
      close();
      throw e;
    }
  }

  @Override
  public synchronized void close() {
    IOUtils.closeQuietly(file, ignored -> {});
    file = null;
    positions.clear();
  }
}
