package io.jccl.transports;

import io.jccl.Communicator;
import io.jccl.UniqueId;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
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
    threads(
        size,
        (id, rank) -> {
          Map<String, String> options = new HashMap<>(optionsOfRank.apply(rank));
          options.putIfAbsent("HCCL_EXEC_TIMEOUT", "60");
          try (Communicator comm = Communicator.join(id, rank, size, options)) {
            try {
              body.run(comm);
            } catch (Throwable e) {
              failures.add(e);
              comm.abort(e);
            }
          } catch (Throwable e) {
            failures.add(e);
          }
        });
    if (!failures.isEmpty()) {
      throw new AssertionError(failures.get(0).getMessage(), failures.get(0));
    }
  }

  /** Returns what each thread threw, or null. */
  public static Throwable[] threads(int count, Joiner joiner) {
    Throwable[] thrown = new Throwable[count];
    try (UniqueId id = UniqueId.create()) {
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
}
