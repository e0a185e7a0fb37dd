package io.jccl.transports.memory;

import io.jccl.presets.Posix;
import io.jccl.spi.HostMemory;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * The mappings of another process's shared buffers. A <em>reference</em> is a few words that name a
 * buffer's file and an offset in it, and a buffer is mapped when the first reference to it comes
 * through the ring.
 */
final class PeerBuffers {
  /**
   * At most this many buffers stay mapped. The peer does not say when it closes a buffer, so the
   * least recently used mapping is dropped. The peer frees a closed buffer's pages, so a stale
   * mapping takes only address space.
   */
  private static final int MAX_MAPPED = 64;

  // These are the positions of the words in a reference.
  private static final int IDENTITY = 0;
  private static final int DESCRIPTOR = 1;
  private static final int FILE_BYTES = 2;
  private static final int OFFSET = 3;

  private record Mapping(long identity, long address, long bytes) {}

  private final long pid;

  /** The most recently used mapping comes last. */
  private final List<Mapping> mappings = new ArrayList<>();

  PeerBuffers(long pid) {
    this.pid = pid;
  }

  static void describe(long[] reference, HostMemory.MappedFile file, long fileBytes, long offset) {
    reference[IDENTITY] = file.identity();
    reference[DESCRIPTOR] = file.descriptor();
    reference[FILE_BYTES] = fileBytes;
    reference[OFFSET] = offset;
  }

  /**
   * Returns the address in this process that a reference names. It stays valid until the next call.
   */
  long addressOf(long[] reference) throws IOException {
    int at = mappings.size() - 1;
    while (at >= 0 && mappings.get(at).identity != reference[IDENTITY]) {
      at--;
    }
    Mapping mapping = at >= 0 ? mappings.remove(at) : map(reference);
    mappings.add(mapping);
    return mapping.address + reference[OFFSET];
  }

  private Mapping map(long[] reference) throws IOException {
    if (mappings.size() == MAX_MAPPED) {
      unmap(mappings.remove(0));
    }
    String path = SharedFile.pathOf(pid, reference[DESCRIPTOR]);
    long address = Posix.mapIfSame(path, reference[IDENTITY], reference[FILE_BYTES]);
    Posix.check(address, "mapping the peer's shared buffer at " + path);
    Posix.adviseHugePages(address, reference[FILE_BYTES]);
    return new Mapping(reference[IDENTITY], address, reference[FILE_BYTES]);
  }

  private static void unmap(Mapping mapping) {
    Posix.unmap(mapping.address, mapping.bytes);
  }

  void close() {
    mappings.forEach(PeerBuffers::unmap);
    mappings.clear();
  }
}
