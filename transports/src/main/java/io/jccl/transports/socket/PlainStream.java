package io.jccl.transports.socket;

import io.jccl.presets.Posix;
import java.io.IOException;

/** An unencrypted stream, whose methods are the system calls themselves. */
record PlainStream(int fd) implements ByteStream {
  @Override
  public long send(long first, long firstBytes, long second, long secondBytes) throws IOException {
    return Posix.check(Posix.sendTwo(fd, first, firstBytes, second, secondBytes), "send");
  }

  @Override
  public boolean flush() {
    return true;
  }

  @Override
  public long receive(long address, long bytes) throws IOException {
    return Posix.check(Posix.receive(fd, address, bytes), "receive");
  }

  @Override
  public boolean holdsInput() {
    return false;
  }

  @Override
  public void close() {
    Posix.closeDescriptor(fd);
  }
}
