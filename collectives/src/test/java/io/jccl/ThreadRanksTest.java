package io.jccl;

import static io.jccl.testing.Ranks.assertReason;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.jccl.JcclException.Reason;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(30)
class ThreadRanksTest {
  private final Set<Thread> threads = ConcurrentHashMap.newKeySet();

  @AfterEach
  void leavesNoThread() {
    assertThat(threads).noneMatch(Thread::isAlive);
  }

  private int sum(Communicator comm, Iterator<Integer> rows) {
    threads.add(Thread.currentThread());
    int[] sum = {0};
    rows.forEachRemaining(row -> sum[0] += row);
    comm.allReduce(sum, ReduceOp.SUM);
    return sum[0];
  }

  @Test
  void returnsTheResultsInRankOrderWithTheirNulls() {
    assertThat(ThreadRanks.of(3).<Integer>run(comm -> comm.rank() == 1 ? null : comm.rank()))
        .containsExactly(0, null, 2);
  }

  @Test
  void givesEachRankItsPartitionOnEveryRun() {
    ThreadRanks<Integer> ranks = ThreadRanks.on(List.of(List.of(1, 2), List.of(), List.of(40)));
    assertThat(ranks.run(this::sum)).containsExactly(43, 43, 43);
    assertThat(ranks.run((comm, rows) -> rows.hasNext())).containsExactly(true, false, true);
  }

  @Test
  void appliesOptionsAndRefusesBadOnesBeforeAnyRankStarts() {
    var wait = new CountDownLatch(1);
    Throwable late =
        catchThrowable(
            () ->
                ThreadRanks.of(2)
                    .option("HCCL_EXEC_TIMEOUT", "0.1")
                    .run(
                        comm -> {
                          if (comm.rank() == 1) {
                            wait.await();
                          }
                          try {
                            comm.barrier();
                          } finally {
                            wait.countDown();
                          }
                          return 0;
                        }));
    assertThat(late).hasMessageContaining("HCCL_EXEC_TIMEOUT");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> ThreadRanks.of(2).option("MCCL_BUFFSIZE", "lots").run(comm -> 0))
        .withMessageContaining("lots");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> ThreadRanks.of(-1))
        .withMessageContaining("at least 1");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void throwsTheFirstCauseAndNotWhatThePeersThrowBecauseOfIt(boolean closesFirst) {
    var original = new AssertionError("the original");
    for (int run = 0; run < 10; run++) {
      Throwable failure =
          catchThrowable(
              () ->
                  ThreadRanks.of(4)
                      .run(
                          comm -> {
                            threads.add(Thread.currentThread());
                            if (comm.rank() == 2) {
                              if (closesFirst) {
                                comm.close();
                              }
                              throw original;
                            }
                            comm.barrier();
                            return 0;
                          }));
      assertReason(failure, Reason.ABORTED, 2, "rank 2 of 4 failed: " + original);
      assertThat(failure).cause().isSameAs(original);
    }
  }

  @Test
  void interruptsARankThatWaitsForSomethingElseThanItsPeers() {
    assertThatThrownBy(
            () ->
                ThreadRanks.of(2)
                    .run(
                        comm -> {
                          threads.add(Thread.currentThread());
                          if (comm.rank() == 0) {
                            new CountDownLatch(1).await();
                          }
                          throw new IllegalStateException("gave up");
                        }))
        .hasMessageContaining("rank 1 of 2 failed")
        .hasRootCauseMessage("gave up");
  }

  @Test
  void anInterruptCancelsRanksThatSwallowTheirOwn() {
    Thread caller = Thread.currentThread();
    Throwable failure =
        catchThrowable(
            () ->
                ThreadRanks.of(2)
                    .run(
                        comm -> {
                          threads.add(Thread.currentThread());
                          comm.barrier();
                          if (comm.rank() == 0) {
                            caller.interrupt();
                          }
                          while (true) {
                            Thread.interrupted();
                            comm.barrier();
                          }
                        }));
    assertThat(Thread.interrupted()).isTrue();
    assertThat(((JcclException) failure).reason()).isEqualTo(Reason.CANCELLED);
    assertThat(failure).hasNoSuppressedExceptions();
  }
}
