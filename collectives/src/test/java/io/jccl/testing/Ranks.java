package io.jccl.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Communicator;
import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.UniqueId;
import io.jccl.spi.Launcher;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Runs test code on a thread per rank. */
public final class Ranks {
  private Ranks() {}

  /** What one rank does with its communicator. */
  public interface Body {
    void run(Communicator comm) throws Exception;
  }

  /** What one thread does with the unique id. */
  public interface Joiner {
    void run(String id, int rank) throws Exception;
  }

  public static void run(int size, Map<String, String> options, Body body) {
    run(size, rank -> options, body);
  }

  /** Fails with what the first rank to fail threw. */
  public static void run(int size, IntFunction<Map<String, String>> optionsOfRank, Body body) {
    List<Throwable> failures = Collections.synchronizedList(new ArrayList<>());
    // A rank that fails on purpose must not fail the joining of a slower one.
    CountDownLatch joined = new CountDownLatch(size);
    Joiner joiner =
        (id, rank) -> {
          Map<String, String> options = new HashMap<>(optionsOfRank.apply(rank));
          options.putIfAbsent("HCCL_EXEC_TIMEOUT", "60");
          try (Communicator comm = Communicator.join(id, rank, size, options)) {
            try {
              joined.countDown();
              joined.await();
              body.run(comm);
            } catch (Throwable e) {
              failures.add(e);
              comm.abort(e);
            }
          } catch (Throwable e) {
            failures.add(e);
            joined.countDown();
          }
        };
    Map<String, String> tls =
        Map.of("JCCL_TLS", optionsOfRank.apply(0).getOrDefault("JCCL_TLS", ""));
    try (UniqueId id = UniqueId.create(tls, Launcher.NONE)) {
      threads(id, size, joiner);
    }
    if (!failures.isEmpty()) {
      throw new AssertionError(failures.get(0).getMessage(), failures.get(0));
    }
  }

  /** Rank 1 makes no call, and stays until rank 0 is done. */
  public static void whileRankOneStaysAway(Body rankZero) {
    CountDownLatch done = new CountDownLatch(1);
    run(
        2,
        Map.of(),
        comm -> {
          if (comm.rank() == 1) {
            done.await();
            return;
          }
          try {
            rankZero.run(comm);
          } finally {
            done.countDown();
          }
        });
  }

  /** Returns what each thread threw, or null. */
  public static Throwable[] threads(int count, Joiner joiner) {
    try (UniqueId id = UniqueId.create()) {
      return threads(id, count, joiner);
    }
  }

  /** For what another thread completes a moment later. */
  public static void eventually(BooleanSupplier condition) {
    for (int i = 0; !condition.getAsBoolean(); i++) {
      assertThat(i).as("rounds of waiting").isLessThan(2000);
      LockSupport.parkNanos(10_000_000);
    }
  }

  public static Throwable[] threads(UniqueId id, int count, Joiner joiner) {
    Throwable[] thrown = new Throwable[count];
    try {
      List<Thread> threads =
          IntStream.range(0, count)
              .mapToObj(
                  rank ->
                      new Thread(
                          () -> {
                            try {
                              joiner.run(id.encode(), rank);
                            } catch (Throwable e) {
                              thrown[rank] = e;
                            }
                          },
                          "rank-" + rank))
              .toList();
      threads.forEach(Thread::start);
      for (Thread thread : threads) {
        thread.join();
      }
    } catch (InterruptedException e) {
      throw new AssertionError(e);
    }
    return thrown;
  }

  /** Asserts the reason, the guilty rank and part of the message of a failure. */
  public static void assertReason(Throwable thrown, Reason reason, int rank, String text) {
    assertThat(thrown)
        .hasMessageContaining(text)
        .isInstanceOfSatisfying(
            JcclException.class,
            failure -> {
              assertThat(failure.reason()).isEqualTo(reason);
              assertThat(failure.rank()).hasValue(rank);
            });
  }
}
