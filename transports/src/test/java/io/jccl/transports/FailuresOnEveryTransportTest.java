package io.jccl.transports;

import static io.jccl.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.testing.Ranks;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** How failures and closing reach a peer over real links and real control connections. */
class FailuresOnEveryTransportTest {
  private static void assertFails(ThrowingCallable call, String... parts) {
    assertThatExceptionOfType(JcclException.class).isThrownBy(call).withMessageContainingAll(parts);
  }

  @ParameterizedTest
  @EnumSource
  void anAbortReachesEveryRankWithItsCause(ForcedTransport transport) {
    Ranks.run(
        5,
        transport.options(),
        comm -> {
          if (comm.rank() == 3) {
            Thread.sleep(100);
            comm.abort(new IllegalStateException("bad row"));
          }
          assertFails(comm::barrier, "rank 3 failed", "bad row");
          var again = catchThrowableOfType(JcclException.class, comm::barrier);
          assertThat(again.reason()).isEqualTo(Reason.ABORTED);
          assertThat(again.rank()).hasValue(3);
          assertThat(again).hasMessageContainingAll("Rank 3 is in process ", "3: no call yet");
        });
  }

  @ParameterizedTest
  @EnumSource
  void aPeerThatClosesInsteadOfCallingIsNamed(ForcedTransport transport) {
    Ranks.run(
        2,
        transport.options(),
        comm -> {
          comm.barrier();
          if (comm.rank() == 0) {
            assertFails(() -> comm.allReduce(new int[3_000_000], SUM), "rank 1 closed");
          }
        });
  }

  @ParameterizedTest
  @EnumSource
  void whatARankSentBeforeItClosedStillArrives(ForcedTransport transport) {
    CountDownLatch closed = new CountDownLatch(1);
    Ranks.run(
        2,
        transport.options(),
        comm -> {
          long[] data = {comm.rank() == 0 ? 42 : 0};
          if (comm.rank() == 1) {
            closed.await();
            comm.receive(Buffer.of(data), 0);
          } else {
            comm.send(Buffer.of(data), 1);
          }
          comm.close();
          closed.countDown();
          assertThat(data).containsExactly(42);
        });
  }

  @Test
  void aPeerThatClosesBeforeAnyLinkIsOpenIsNamed() {
    CountDownLatch closed = new CountDownLatch(3);
    Ranks.run(
        4,
        Map.of(),
        comm -> {
          if (comm.rank() == 0) {
            closed.await();
            assertFails(
                () -> comm.receive(Buffer.of(new int[1]), 2),
                "rank 0 cannot open a link to rank 2");
          }
          comm.close();
          closed.countDown();
        });
  }

  private static Buffer ints(long count) {
    return Buffer.of(new int[(int) count]);
  }

  /** Each takes the other for the root, so both only send, and both calls return. */
  private static void onlySend(Communicator comm) {
    comm.reduce(ints(4), null, SUM, 1 - comm.rank());
  }

  /** The ranks find this out over the control connections, whatever the transport. */
  @Test
  void ranksThatOnlySentInTheirLastCallFailAtClose() {
    CyclicBarrier sent = new CyclicBarrier(2);
    Ranks.run(
        2,
        Map.of(),
        comm -> {
          onlySend(comm);
          sent.await();
          assertThatExceptionOfType(JcclException.class)
              .isThrownBy(comm::close)
              .withMessageContainingAll(
                  "rank 0: Reduce(sum) of 4 int32 with root 1",
                  "rank 1: Reduce(sum) of 4 int32 with root 0");
          assertThatIllegalStateException().isThrownBy(comm::barrier);
        });
  }

  @Test
  void aRankThatIsLaterThanTheHeartbeatTimeoutIsNotBlamedThoughItsSocketFills() {
    Ranks.run(
        2,
        ForcedTransport.SOCKET.options("JCCL_HEARTBEAT_TIMEOUT", "0.5"),
        comm -> {
          comm.barrier();
          byte[] data = new byte[32 << 20];
          if (comm.rank() == 0) {
            data[data.length - 1] = 7;
          } else {
            Thread.sleep(2_000);
          }
          comm.broadcast(Buffer.of(data), 0);
          assertThat(data[data.length - 1]).isEqualTo((byte) 7);
        });
  }
}
