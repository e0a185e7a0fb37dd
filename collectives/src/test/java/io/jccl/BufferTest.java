package io.jccl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.jccl.internal.memory.Region;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.stream.IntStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

class BufferTest {
  private static void assertRefused(ThrowingCallable call, String part) {
    assertThatIllegalArgumentException().isThrownBy(call).withMessageContaining(part);
  }

  @Test
  void anNioBufferIsTakenFromItsPositionToItsLimit() {
    FloatBuffer direct =
        ByteBuffer.allocateDirect(24).order(ByteOrder.nativeOrder()).asFloatBuffer();
    for (FloatBuffer floats : new FloatBuffer[] {direct, FloatBuffer.allocate(6)}) {
      FloatBuffer view = floats.put(new float[] {0, 1, 2, 3, 4, 5}).position(1).slice();
      float[] copy = new float[2];
      Buffer.of(view.position(2).limit(4), ElementType.FLOAT32).copyTo(Buffer.of(copy));
      assertThat(copy).containsExactly(3, 4);
    }
  }

  @Test
  void copiesBetweenArraysOfDifferentKinds() {
    int[] bits = IntStream.range(0, 10_000).map(i -> Float.floatToIntBits(i)).toArray();
    float[] floats = new float[bits.length];
    Buffer.of(bits).as(ElementType.FLOAT32).copyTo(Buffer.of(floats));
    assertThat(IntStream.range(0, floats.length)).allMatch(i -> floats[i] == i);
  }

  @Test
  void badShapesAreRefusedByValue() {
    Buffer ten = Buffer.of(new float[10]);
    assertRefused(() -> ten.slice(8, 3), "offset 8 and count 3");
    assertRefused(() -> ten.slice(1, Long.MAX_VALUE), "does not fit");
    assertRefused(() -> ten.as(ElementType.INT64), "int64 takes 8 bytes");
    assertRefused(() -> ten.copyTo(Buffer.of(new float[9])), "9 float32");
    assertRefused(() -> Buffer.allocate(ElementType.INT8, -1), "count -1");
    assertRefused(() -> Buffer.allocate(ElementType.INT64, 1L << 61), "count " + (1L << 61));
    assertRefused(() -> Buffer.wrap(0, ElementType.INT8, 1), "address 0");
    assertRefused(() -> Buffer.of(ByteBuffer.allocate(7), ElementType.FLOAT32), "whole elements");
    assertRefused(() -> Buffer.of(FloatBuffer.allocate(2), ElementType.INT64), "whole elements");
  }

  @Test
  void aBufferInTheOtherByteOrderIsRefusedRatherThanMisread() {
    assertRefused(
        () -> Buffer.of(ByteBuffer.allocateDirect(8), ElementType.FLOAT32), "nativeOrder");
  }

  @Test
  void closingASliceLeavesItsParent() {
    int[] copy = new int[2];
    try (Buffer parent = Buffer.allocate(ElementType.INT32, 2)) {
      try (Buffer slice = parent.slice(1, 1).as(ElementType.UINT32)) {
        Buffer.of(new int[] {6}).as(ElementType.UINT32).copyTo(slice);
      }
      parent.copyTo(Buffer.of(copy));
      parent.as(ElementType.UINT32).close();
      assertRefused(() -> parent.copyTo(Buffer.of(copy)), "closed");
    }
    assertThat(copy).containsExactly(0, 6);
  }

  @Test
  void memoryOutlivesACloseWhileACallHoldsIt() {
    Buffer buffer = Buffer.allocate(ElementType.INT32, 2);
    Buffer.of(new int[] {5, 6}).copyTo(buffer);
    Region held = new Region();
    buffer.holdToRead(held);
    buffer.close();
    int[] copy = new int[2];
    Buffer.wrap(held.span().address(), ElementType.INT32, 2).copyTo(Buffer.of(copy));
    held.drop();
    assertThat(copy).containsExactly(5, 6);
    assertRefused(() -> buffer.copyTo(Buffer.of(copy)), "closed");
    assertThatIllegalStateException().isThrownBy(buffer::address);
  }
}
