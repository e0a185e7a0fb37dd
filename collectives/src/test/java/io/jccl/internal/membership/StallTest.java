package io.jccl.internal.membership;

import static io.jccl.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.testing.Ranks;
import io.jccl.testing.RecordingLauncher;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Tests what is reported of ranks that are alive, but late. */
class StallTest {
  private static final Map<String, String> EARLY_WARNING = Map.of("JCCL_STALL_WARNING", "0.5");

  private final RecordingLauncher launcher = new RecordingLauncher();

  /** A slow machine may stall in start-up too, which is not what these tests are about. */
  private void run(int size, Map<String, String> options, Ranks.Body body) {
    CyclicBarrier joined = new CyclicBarrier(size, launcher.reports::clear);
    Throwable[] thrown =
        Ranks.threads(
            size,
            (id, rank) -> {
              try (var comm = Communicator.join(id, rank, size, options, launcher)) {
                joined.await();
                body.run(comm);
              }
            });
    assertThat(thrown).containsOnlyNulls();
  }

  @Test
  @Tag("JCCL_STALL_WARNING")
  void oneReportNamesTheMissingRankAndTheCallGoesOnWhenItComes() {
    run(
        5,
        EARLY_WARNING,
        comm -> {
          comm.barrier();
          if (comm.rank() == 3) {
            Ranks.eventually(
                () -> launcher.reports.stream().anyMatch(text -> text.contains("call 2")));
            Thread.sleep(700);
          }
          int[] sum = {1};
          comm.allReduce(sum, SUM);
          assertThat(sum).containsExactly(5);
        });
    assertThat(launcher.reports)
        .filteredOn(text -> text.contains("call 2"))
        .singleElement()
        .asString()
        .contains(
            "is stalled in call 2, AllReduce(sum) of 1 int32: it has waited 0.5 s",
            "\nMissing: rank 3.\nRank 3 is in executor " + ProcessHandle.current().pid(),
            "\n  ranks 0-2, 4: in call 2, AllReduce(sum) of 1 int32; call 1, barrier",
            "\n  rank 3: after call 1, barrier");
  }

  @Test
  void receivesThatNobodySendsToAreReportedAsSuch() {
    run(
        2,
        EARLY_WARNING,
        comm -> {
          var receive = comm.async(() -> comm.receive(Buffer.of(new int[3]), 1 - comm.rank()));
          Ranks.eventually(() -> !launcher.reports.isEmpty());
          comm.abort(new IllegalStateException("enough"));
          assertThat(catchThrowableOfType(JcclException.class, receive::await)).isNotNull();
        });
    assertThat(launcher.reports.get(0))
        .contains(
            "No rank is missing",
            "rank 0: in a receive of 3 int32 from rank 1",
            "rank 1: in a receive of 3 int32 from rank 0");
  }

  @Test
  void aTimeoutNamesTheRankThatIsMissingAndNotOnlyTheOneAwaited() {
    CountDownLatch timedOut = new CountDownLatch(3);
    run(
        4,
        Map.of("HCCL_EXEC_TIMEOUT", "0.8", "MCCL_ALGO", "Ring"),
        comm -> {
          if (comm.rank() == 2) {
            timedOut.await();
            return;
          }
          var failure = catchThrowableOfType(JcclException.class, comm::barrier);
          timedOut.countDown();
          assertThat(failure.reason()).isEqualTo(Reason.TIMEOUT);
          assertThat(failure).hasMessageContainingAll("Missing: rank 2.", "rank 2: no call yet");
        });
    assertThat(launcher.reports)
        .as("halfway to the timeout")
        .anyMatch(text -> text.contains("0.4 s"));
  }

  @Test
  void waitsAreChargedToTheLateRankByItsNumberBeforeASplit() {
    run(
        3,
        Map.of(),
        comm -> {
          try (Communicator pair = comm.split(comm.rank() == 0 ? Communicator.NO_COLOR : 0, 0)) {
            if (pair == null) {
              return;
            }
            if (comm.rank() == 1) {
              pair.receive(Buffer.of(new long[5]), 1);
            } else {
              long before = launcher.nanosByPeer.getOrDefault(2, 0L);
              Ranks.eventually(
                  () -> launcher.nanosByPeer.getOrDefault(2, 0L) > before + 300_000_000);
              pair.send(Buffer.of(new long[5]), 0);
            }
            pair.allReduce(new float[100], SUM);
          }
        });
    assertThat(launcher.bytesByOperator)
        .containsAllEntriesOf(Map.of("Send", 40L, "Receive", 40L, "AllReduce", 800L));
  }
}
