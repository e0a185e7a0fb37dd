package io.jccl.transports.memory;

import io.jccl.spi.Link;
import io.jccl.spi.Span;
import java.io.IOException;

/** The Simple protocol over two rings. */
final class RingLink implements Link {

  private final RingWriter writer;
  private final RingReader reader;

  private final Runnable unmap;
  private final Span peeked = new Span();

  RingLink(RingWriter writer, RingReader reader, Runnable unmap) {
    this.writer = writer;
    this.reader = reader;
    this.unmap = unmap;
  }

  @Override
  public int chunkBytes() {
    return writer.chunkBytes();
  }

  @Override
  public boolean sendHeader(long[] header) {
    writer.begin(header);
    return true;
  }

  @Override
  public long send(Span source, boolean mayLend) throws IOException {
    return writer.send(source, mayLend);
  }

  @Override
  public boolean flush() throws IOException {
    return writer.flush();
  }

  @Override
  public boolean receiveHeader(long[] header) throws IOException {
    return reader.receiveHeader(header);
  }

  @Override
  public long peek(Span into, long wantedBytes) throws IOException {
    return reader.peek(into, wantedBytes);
  }

  @Override
  public void release(long bytes) {
    reader.release(bytes);
  }

  @Override
  public long receive(Span target) throws IOException {
    long length = reader.peek(peeked, target.bytes());
    if (length > 0) {
      try {
        peeked.copyTo(target, length);
      } finally {
        peeked.pointAt(0, 0);
        reader.release(length);
      }
    }
    return length;
  }

  @Override
  public void recall() {
    writer.recall();
  }

  @Override
  public void close() {
    writer.close();
    reader.close();
    unmap.run();
  }
}
