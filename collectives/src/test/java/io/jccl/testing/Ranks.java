package io.jccl.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Communicator;
import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.UniqueId;
import io.jccl.internal.launch.Driver;
import io.jccl.internal.launch.ThreadCluster;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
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
    IntFunction<Map<String, String>> withTimeout =
        rank -> {
          Map<String, String> options = new HashMap<>(optionsOfRank.apply(rank));
          options.putIfAbsent("HCCL_EXEC_TIMEOUT", "60");
          return options;
        };
    Map<String, String> tls =
        Map.of("JCCL_TLS", optionsOfRank.apply(0).getOrDefault("JCCL_TLS", ""));
    try {
      new ThreadCluster<>(ThreadCluster.noInputs(size), tls, withTimeout)
          .run(
              (rank, none) -> {
                body.run(rank.communicator());
                return null;
              },
              Driver.NONE);
    } catch (JcclException failure) {
      Throwable first = Objects.requireNonNullElse(failure.getCause(), failure);
      throw new AssertionError(first.getMessage(), first);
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

  /** Returns what each thread threw, or null. It is for tests that join or close by themselves. */
  public static Throwable[] threads(int count, Joiner joiner) {
    try (UniqueId id = UniqueId.create()) {
      return threads(id, count, joiner);
    }
  }

  /** Waits for something that another thread completes a moment later. */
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
