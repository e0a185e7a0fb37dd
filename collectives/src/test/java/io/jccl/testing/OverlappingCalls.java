package io.jccl.testing;

import static io.jccl.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;

/**
 * Makes random groups of calls on overlapping slices of one buffer, and compares the buffer with
 * what the calls give one after another on plain arrays.
 *
 * @param unit the elements in a twelfth of the buffer
 * @param grouping runs a group's body, and returns when its calls have ended
 */
public record OverlappingCalls(Communicator comm, int unit, Consumer<Runnable> grouping) {
  private static final int UNITS = 12;

  public void check(long seed) {
    Random random = new Random(seed);
    int[][] expected = new int[comm.size()][UNITS * unit];
    for (int rank = 0; rank < comm.size(); rank++) {
      int offset = 1_000_003 * (rank + 1);
      Arrays.setAll(expected[rank], index -> offset + index);
    }
    try (Buffer whole = allocate(seed)) {
      Buffer.of(expected[comm.rank()]).copyTo(whole);
      List<Runnable> calls = new ArrayList<>();
      // Nothing but another receive may use a unit that a receive has filled.
      int filledFrom = UNITS;
      while (calls.size() < 7 && filledFrom > 2) {
        int count = 1 + random.nextInt(2);
        int from = random.nextInt(filledFrom - count + 1);
        Buffer source = whole.slice((long) from * unit, (long) count * unit);
        switch (random.nextInt(4)) {
          case 0 -> calls.add(allReduce(source, from * unit, expected));
          case 1 ->
              calls.add(broadcast(source, from * unit, random.nextInt(comm.size()), expected));
          default -> {
            int to = Math.min(filledFrom - random.nextInt(3), UNITS - count);
            int distance = random.nextInt(comm.size());
            Buffer target = whole.slice((long) to * unit, source.count());
            calls.add(shift(source, from * unit, target, to * unit, distance, expected));
            filledFrom = Math.min(filledFrom, to);
          }
        }
      }
      grouping.accept(() -> calls.forEach(Runnable::run));
      int[] actual = new int[UNITS * unit];
      whole.copyTo(Buffer.of(actual));
      assertThat(Arrays.mismatch(actual, expected[comm.rank()]))
          .as("first wrong element with seed " + seed)
          .isNegative();
    }
  }

  private Buffer allocate(long seed) {
    if (comm.hasGpu()) {
      return comm.gpu().allocate(ElementType.INT32, (long) UNITS * unit);
    }
    return seed % 2 == 0
        ? Buffer.of(new int[UNITS * unit])
        : comm.allocate(ElementType.INT32, (long) UNITS * unit);
  }

  private Runnable allReduce(Buffer data, int start, int[][] expected) {
    for (int i = start; i < start + data.count(); i++) {
      int sum = 0;
      for (int[] values : expected) {
        sum += values[i];
      }
      for (int[] values : expected) {
        values[i] = sum;
      }
    }
    return () -> comm.allReduce(data, SUM);
  }

  private Runnable broadcast(Buffer data, int start, int root, int[][] expected) {
    for (int[] values : expected) {
      System.arraycopy(expected[root], start, values, start, (int) data.count());
    }
    return () -> comm.broadcast(data, root);
  }

  private Runnable shift(
      Buffer source, int from, Buffer target, int to, int distance, int[][] expected) {
    int ranks = comm.size();
    int count = (int) source.count();
    List<int[]> sent =
        Arrays.stream(expected).map(own -> Arrays.copyOfRange(own, from, from + count)).toList();
    for (int rank = 0; rank < ranks; rank++) {
      System.arraycopy(sent.get(rank), 0, expected[(rank + distance) % ranks], to, count);
    }
    return () -> {
      comm.send(source, (comm.rank() + distance) % ranks);
      comm.receive(target, (comm.rank() + ranks - distance) % ranks);
    };
  }
}
