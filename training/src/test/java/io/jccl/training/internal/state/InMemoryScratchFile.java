package io.jccl.training.internal.state;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/** A scratch file on the heap. */
public final class InMemoryScratchFile implements ScratchFile {
  /** This counts the files that are open in this JVM. */
  public static final AtomicInteger OPEN = new AtomicInteger();

  private final List<byte[]> pieces = new ArrayList<>();

  public InMemoryScratchFile() {
    OPEN.incrementAndGet();
  }

  @Override
  public long append(byte[] bytes) {
    pieces.add(bytes.clone());
    return pieces.size() - 1;
  }

  @Override
  public void read(long position, byte[] target, int length) {
    System.arraycopy(pieces.get((int) position), 0, target, 0, length);
  }

  @Override
  public void close() {
    pieces.clear();
    OPEN.decrementAndGet();
  }
}
