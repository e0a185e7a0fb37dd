package io.jccl.transports.memory;

import io.jccl.internal.memory.BackingFile;
import io.jccl.presets.Posix;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Another process's shared buffers, each mapped when a note first names it. */
final class PeerBuffers {
  /** Nobody says when a buffer is closed. Its owner frees the pages, so only addresses linger. */
  private static final int MOST_MAPPED = 64;

  // The words of a note.
  private static final int IDENTITY = 0;
  private static final int DESCRIPTOR = 1;
  private static final int FILE_BYTES = 2;
  private static final int OFFSET = 3;

  private record Mapping(long identity, long address, long bytes) {}

  private final long pid;

  /** The one used last comes last. */
  private final List<Mapping> mappings = new ArrayList<>();

  PeerBuffers(long pid) {
    this.pid = pid;
  }

  static void describe(long[] note, BackingFile file, long offset) {
    note[IDENTITY] = file.identity();
    note[DESCRIPTOR] = file.descriptor();
    note[FILE_BYTES] = file.bytes();
    note[OFFSET] = offset;
  }

  /** It stays valid until the next call. */
  long addressOf(long[] note) throws IOException {
    int at = mappings.size() - 1;
    while (at >= 0 && mappings.get(at).identity != note[IDENTITY]) {
      at--;
    }
    Mapping mapping = at >= 0 ? mappings.remove(at) : map(note);
    mappings.add(mapping);
    return mapping.address + note[OFFSET];
  }

  private Mapping map(long[] note) throws IOException {
    if (mappings.size() == MOST_MAPPED) {
      unmap(mappings.remove(0));
    }
    String path = SharedFile.pathOf(pid, note[DESCRIPTOR]);
    long address = Posix.mapIfSame(path, note[IDENTITY], note[FILE_BYTES]);
    Posix.check(address, "mapping the peer's shared buffer at " + path);
    Posix.adviseHugePages(address, note[FILE_BYTES]);
    return new Mapping(note[IDENTITY], address, note[FILE_BYTES]);
  }

  private static void unmap(Mapping mapping) {
    Posix.unmap(mapping.address, mapping.bytes);
  }

  void close() {
    mappings.forEach(PeerBuffers::unmap);
    mappings.clear();
  }
}
