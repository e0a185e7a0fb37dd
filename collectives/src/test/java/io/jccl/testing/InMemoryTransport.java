package io.jccl.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.jccl.spi.Link;
import io.jccl.spi.Pairing;
import io.jccl.spi.Span;
import io.jccl.spi.Transport;
import java.io.IOException;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;

/** Links threads of one JVM, whatever hosts they claim to be on. */
public final class InMemoryTransport implements Transport {
  /** Each end's outgoing pipe, under a name that it tells its peer, until the peer takes it. */
  private static final Map<String, Pipe> OFFERED = new ConcurrentHashMap<>();

  @Override
  public String name() {
    return "InMemory";
  }

  @Override
  public int priority() {
    return 900;
  }

  @Override
  public Link connect(Pairing pairing) throws IOException {
    String name = UUID.randomUUID().toString();
    Pipe out = new Pipe();
    OFFERED.put(name, out);
    return new PipeLink(
        OFFERED.remove(new String(pairing.exchange(name.getBytes(UTF_8)), UTF_8)), out);
  }

  private record PipeLink(Pipe in, Pipe out) implements Link {
    @Override
    public int chunkBytes() {
      return Pipe.CHUNK_BYTES;
    }

    @Override
    public boolean sendHeader(long[] header) throws IOException {
      return out.writeHeader(header);
    }

    @Override
    public long send(Span source, boolean allowsZeroCopy) throws IOException {
      return out.write(source, allowsZeroCopy);
    }

    @Override
    public boolean flush() {
      return true;
    }

    @Override
    public boolean receiveHeader(long[] header) throws IOException {
      return in.readHeader(header);
    }

    @Override
    public long peek(Span into, long wantedBytes) throws IOException {
      return in.peek(into, wantedBytes);
    }

    @Override
    public void release(long bytes) {
      in.release(bytes);
    }

    @Override
    public long receive(Span target) throws IOException {
      return in.read(target);
    }

    @Override
    public void recall() {
      out.recall();
    }

    @Override
    public void close() {
      in.close();
      out.close();
    }
  }
}
