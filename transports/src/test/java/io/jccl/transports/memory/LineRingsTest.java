package io.jccl.transports.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.jccl.internal.memory.Allocation;
import io.jccl.presets.HostKernels;
import io.jccl.spi.LineFormat;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class LineRingsTest {
  private static final int BUFFER_BYTES = 1024;
  private static final int LINES = 2_000_000;
  private static final int BATCH = 100;

  /** A few laps before a 32-bit flag wraps to zero. */
  private static final long FIRST_LAP = (1L << 32) - 50;

  private static long wordAt(long index) {
    return (index + 1) * 0x9E3779B97F4A7C15L;
  }

  private static ByteBuffer payload(LineFormat format) {
    return ByteBuffer.allocateDirect(BATCH * format.payloadBytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  @ParameterizedTest
  @EnumSource
  void aReaderThatChasesTheWriterSeesNoTornOrStaleLine(LineFormat format) throws IOException {
    HostKernels.requireLoaded();
    long half = RingMemory.footprint(BUFFER_BYTES);
    Allocation memory = Allocation.of(2 * half);
    RingMemory up = new RingMemory(memory.address(), BUFFER_BYTES);
    RingMemory down = new RingMemory(memory.address() + half, BUFFER_BYTES);
    LineRings writer = new LineRings(format, up, down, FIRST_LAP, () -> {});
    LineRings reader = new LineRings(format, down, up, FIRST_LAP, () -> {});
    int lines = LINES * 8 / format.payloadBytes;
    CompletableFuture<Void> writing =
        CompletableFuture.runAsync(() -> write(writer, format, lines));
    try {
      ByteBuffer payload = payload(format);
      long words = 0;
      while (words < (long) lines * format.payloadBytes / 8) {
        int count = reader.read(payload, 0, BATCH);
        for (int at = 0; at < count * format.payloadBytes; at += 8) {
          assertEquals(wordAt(words++), payload.getLong(at));
        }
        if (count == 0) {
          Thread.yield();
        }
      }
      assertThat(reader.read(payload, 0, BATCH)).isZero();
    } finally {
      reader.close();
      writing.exceptionally(closed -> null).join();
      memory.close();
    }
  }

  private static void write(LineRings writer, LineFormat format, int lines) {
    ByteBuffer payload = payload(format);
    Random random = new Random(1);
    try {
      for (long sent = 0; sent < lines; ) {
        int count = (int) Math.min(1 + random.nextInt(12), lines - sent);
        for (int at = 0; at < count * format.payloadBytes; at += 8) {
          payload.putLong(at, wordAt((sent * format.payloadBytes + at) / 8));
        }
        int taken = writer.write(payload, 0, count);
        sent += taken;
        if (taken == 0) {
          Thread.yield();
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
