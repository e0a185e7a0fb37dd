package io.jccl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.jccl.internal.memory.Allocation;
import io.jccl.internal.memory.OwnedMemory;
import io.jccl.internal.memory.Region;
import io.jccl.testing.Ranks;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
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
  void aViewReadsAndWritesTheBuffersOwnMemory() {
    try (Buffer buffer = Buffer.allocate(ElementType.FLOAT32, 4)) {
      buffer.slice(1, 2).asByteBuffer().asFloatBuffer().put(1.5f).put(2.5f);
      float[] copy = new float[4];
      buffer.copyTo(Buffer.of(copy));
      assertThat(copy).containsExactly(0, 1.5f, 2.5f, 0);
      ByteBuffer wrapped = Buffer.wrap(buffer.address(), ElementType.FLOAT32, 4).asByteBuffer();
      assertThat(wrapped.remaining()).isEqualTo(16);
      assertThat(wrapped.getFloat(8)).isEqualTo(2.5f);
      assertThat(buffer.slice(4, 0).asByteBuffer().capacity()).isZero();
    }
  }

  @Test
  void aSharedBufferIsFilledAndReadThroughItsView() {
    Ranks.run(
        2,
        Map.of(),
        comm -> {
          try (Buffer shared = comm.allocate(ElementType.INT32, 1 << 15)) {
            IntBuffer view = shared.asByteBuffer().asIntBuffer();
            IntStream.range(0, view.limit()).forEach(i -> view.put(i, i * (comm.rank() + 1)));
            comm.allReduce(shared, ReduceOp.SUM);
            assertThat(IntStream.range(0, view.limit())).allMatch(i -> view.get(i) == 3 * i);
          }
        });
  }

  @Test
  void whatIsMadeFromAViewKeepsClosedMemoryUntilItIsDropped() {
    Buffer buffer = Buffer.allocate(ElementType.INT32, 1 << 20);
    long address = buffer.address();
    Allocation memory = Objects.requireNonNull(Allocation.containing(address, 1));
    List<IntBuffer> views = new ArrayList<>();
    views.add(buffer.asByteBuffer().slice().asIntBuffer().duplicate().put(7, 42));
    buffer.close();
    assertThat(OwnedMemory.freeUnreachable(memory::equals)).isFalse();
    assertThat(Allocation.containing(address, 1)).isSameAs(memory);
    assertThat(views.get(0).get(7)).isEqualTo(42);
    views.clear();
    OwnedMemory.freeUnreachable(memory::equals);
    assertThat(Allocation.containing(address, 1)).isNotSameAs(memory);
  }

  @Test
  void aViewKeepsTheDirectBufferBehindItAndStaysReadOnly() {
    ByteBuffer direct = ByteBuffer.allocateDirect(8).put(3, (byte) 9).asReadOnlyBuffer();
    WeakReference<ByteBuffer> source = new WeakReference<>(direct);
    ByteBuffer view = Buffer.of(direct, ElementType.INT8).slice(3, 2).asByteBuffer();
    direct = null;
    System.gc();
    assertThat(source.get()).isNotNull();
    assertThat(view.get(0)).isEqualTo((byte) 9);
    assertThat(view.isReadOnly()).isTrue();
    assertThat(view.order()).isEqualTo(ByteOrder.nativeOrder());
  }

  @Test
  void aViewIsRefusedOfAnArrayOfClosedMemoryAndPastTwoGibibytes() {
    assertThatIllegalStateException()
        .isThrownBy(Buffer.of(new byte[4])::asByteBuffer)
        .withMessageContaining("on the heap");
    Buffer large = Buffer.allocate(ElementType.INT8, (1L << 31) + 1);
    assertThatIllegalStateException()
        .isThrownBy(large.slice(1, 1L << 31)::asByteBuffer)
        .withMessageContaining("slices under 2 GiB");
    large.slice(2, Integer.MAX_VALUE).asByteBuffer().put(Integer.MAX_VALUE - 1, (byte) 5);
    assertThat(large.slice(1L << 31, 1).asByteBuffer().get()).isEqualTo((byte) 5);
    large.close();
    assertThatIllegalStateException()
        .isThrownBy(large.slice(0, 1)::asByteBuffer)
        .withMessageContaining("closed");
    // Other tests count the live bytes, so the views must not keep these until a later collection.
    OwnedMemory.freeUnreachable(Allocation::isClosed);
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
