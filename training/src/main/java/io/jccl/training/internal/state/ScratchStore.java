package io.jccl.training.internal.state;

import io.jccl.training.internal.state.StateStore.Draft;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Holds one state in a {@link ScratchFile} of this process. The state thus takes no memory that a
 * container would count, and it goes away with the process.
 */
public final class ScratchStore implements StateStore, Closeable {
  private record Extent(long position, int length) {}

  private final ScratchFile.Factory files;
  private @Nullable Version latest;

  public ScratchStore(ScratchFile.Factory files) {
    this.files = files;
  }

  @Override
  public Optional<InputStream> openLatest() {
    return Optional.ofNullable(latest).map(Version::open);
  }

  @Override
  public Draft create() throws IOException {
    return new Version();
  }

  @Override
  public void close() throws IOException {
    if (latest != null) {
      latest.file.close();
      latest = null;
    }
  }

  private final class Version implements Draft {
    private final ScratchFile file = files.newScratchFile();
    private final List<Extent> extents = new ArrayList<>();
    private boolean committed;

    Version() throws IOException {}

    @Override
    public void append(byte[] piece) throws IOException {
      extents.add(new Extent(file.append(piece), piece.length));
    }

    @Override
    public void commit() throws IOException {
      ScratchStore.this.close();
      latest = this;
      committed = true;
    }

    @Override
    public void close() throws IOException {
      if (!committed) {
        file.close();
      }
    }

    InputStream open() {
      Iterator<Extent> rest = extents.iterator();
      return new PieceInputStream(() -> rest.hasNext() ? read(rest.next()) : new byte[0]);
    }

    private byte[] read(Extent extent) throws IOException {
      byte[] piece = new byte[extent.length];
      file.read(extent.position, piece, piece.length);
      return piece;
    }
  }
}
