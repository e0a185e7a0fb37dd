package io.jccl.transports.memory;

import io.jccl.spi.Link;
import io.jccl.spi.Span;
import java.io.IOException;

/** The Simple protocol over two rings. */
final class RingLink implements Link {

  private final RingWriter writer;
  private final RingReader reader;

  private final Runnable unmap;
  private final Loans loans;

  RingLink(Ring outgoing, Ring incoming, Loans loans, Runnable unmap) {
    this.writer = new RingWriter(outgoing, loans);
    this.reader = new RingReader(incoming, loans);
    this.loans = loans;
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
  public void release(long bytes) throws IOException {
    reader.release(bytes);
  }

  @Override
  public long receive(Span target) throws IOException {
    return reader.receive(target);
  }

  @Override
  public void recall() {
    loans.recall();
  }

  @Override
  public void close() {
    writer.close();
    reader.close();
    loans.close();
    unmap.run();
  }
}
