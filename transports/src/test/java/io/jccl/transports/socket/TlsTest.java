package io.jccl.transports.socket;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.JcclException;
import io.jccl.ReduceOp;
import io.jccl.UniqueId;
import io.jccl.presets.HostKernels;
import io.jccl.presets.Posix;
import io.jccl.spi.Launcher;
import io.jccl.testing.Checks;
import io.jccl.testing.MemoryKind;
import io.jccl.testing.Ranks;
import io.jccl.transports.ForcedTransport;
import io.jccl.transports.ThisProcess;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TlsTest {
  private static final Map<String, String> ON = Map.of("JCCL_TLS", "1");

  @ParameterizedTest
  @CsvSource({"'', '', Simple", "'', 1024, LL128", "2, '', Simple", "1, 1024, Simple"})
  void everyOperatorIsRight(String threads, String size, String protocol) {
    long before = MemoryKind.bytesInUse();
    Ranks.run(
        3,
        ForcedTransport.SOCKET.options(
            "JCCL_TLS", "1",
            "MCCL_SOCKET_NTHREADS", threads,
            "MCCL_BUFFSIZE", size,
            "MCCL_PROTO", protocol,
            "HCCL_DETERMINISTIC", "true"),
        comm -> {
          Checks.assorted(comm, 0, 3, 8_195);
          new Checks(comm, ElementType.FLOAT32).allReduce(300_003, ReduceOp.SUM, true);
        });
    assertThat(MemoryKind.bytesInUse()).isLessThanOrEqualTo(before);
  }

  @ParameterizedTest
  @CsvSource({"''", "2"})
  void whatWasSentBeforeACloseArrives(String threads) {
    Ranks.run(
        2,
        ForcedTransport.SOCKET.options(
            "JCCL_TLS",
            "1",
            "MCCL_SOCKET_NTHREADS",
            threads,
            "MCCL_NET_SHARED_BUFFERS",
            threads.isEmpty() ? "1" : "0",
            "HCCL_DETERMINISTIC",
            "true"),
        comm -> {
          long[] data = new long[1_000_001];
          if (comm.rank() == 0) {
            data[data.length - 1] = 7;
            comm.send(Buffer.of(data), 1);
          } else {
            comm.receive(Buffer.of(data), 0);
            assertThat(data[data.length - 1]).isEqualTo(7);
          }
        });
  }

  /** Rank 1 takes one message out of its socket, as the network carried it. */
  @Tag("JCCL_TLS")
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void dataIsUnreadableOnItsWayAndAGapIsNoticed(boolean tls) {
    String text = "a gradient. ".repeat(1_000);
    CyclicBarrier step = new CyclicBarrier(2);
    Ranks.run(
        2,
        ForcedTransport.SOCKET.options("JCCL_TLS", "" + tls),
        comm -> {
          Buffer data = Buffer.of(text.getBytes(ISO_8859_1));
          if (comm.rank() == 0) {
            for (int i = 0; i < 3; i++) {
              comm.send(data, 1);
              step.await(60, TimeUnit.SECONDS);
              step.await(60, TimeUnit.SECONDS);
            }
            return;
          }
          comm.receive(data, 0);
          for (int i = 0; i < 3; i++) {
            step.await(60, TimeUnit.SECONDS);
          }
          assertThat(takeWaiting(text.length()).contains("a gradient.")).isEqualTo(!tls);
          step.await(60, TimeUnit.SECONDS);
          step.await(60, TimeUnit.SECONDS);
          if (tls) {
            assertThatExceptionOfType(JcclException.class)
                .isThrownBy(() -> comm.receive(data, 0))
                .withStackTraceContaining("Tag mismatch");
          }
          step.await(60, TimeUnit.SECONDS);
        });
  }

  /** Empties the one socket of this process in which so many bytes wait. */
  private static String takeWaiting(int leastBytes) {
    Supplier<Optional<ThisProcess.Socket>> filled =
        () ->
            ThisProcess.sockets().stream()
                .filter(socket -> socket.unreadBytes() >= leastBytes)
                .findAny();
    Ranks.eventually(() -> filled.get().isPresent());
    ByteBuffer taken = ByteBuffer.allocateDirect(2 * leastBytes);
    long count =
        Posix.receive(
            filled.get().orElseThrow().fd(), HostKernels.addressOf(taken), taken.capacity());
    return ISO_8859_1.decode(taken.limit((int) count)).toString();
  }

  @Test
  void ranksOfOneHostStillShareMemory() {
    Ranks.run(
        2,
        ForcedTransport.SHM.options("JCCL_TLS", "1"),
        comm -> {
          comm.barrier();
          assertThat(comm.describe()).contains("over SHM with");
        });
  }

  @Test
  void aForcedNetworkThatCannotEncryptIsAnErrorAtJoin() {
    var options = ForcedTransport.SOCKET.options("JCCL_TLS", "1", "MCCL_NET", "Tapped");
    assertThatExceptionOfType(AssertionError.class)
        .isThrownBy(() -> Ranks.run(1, options, comm -> {}))
        .withMessageContainingAll("MCCL_NET=\"Tapped\"", "cannot encrypt", "JCCL_TLS=\"1\"");
  }

  @Test
  void aRankThatWantsTlsRefusesAnIdWithout() {
    try (UniqueId id = UniqueId.create()) {
      assertThatExceptionOfType(JcclException.class)
          .isThrownBy(() -> Communicator.join(id.encode(), 0, 1, ON))
          .withMessageContainingAll("JCCL_TLS=\"1\" (from option)", "made with TLS off");
    }
  }

  @Test
  void aRankWithoutTlsCannotJoinThoseWithIt() {
    try (UniqueId id = UniqueId.create(ON, Launcher.NONE)) {
      assertThatExceptionOfType(JcclException.class)
          .isThrownBy(() -> Communicator.join(id.encode(), 0, 1))
          .withMessageContainingAll("JCCL_TLS=\"0\" (from default)", "made with TLS on");
    }
  }
}
