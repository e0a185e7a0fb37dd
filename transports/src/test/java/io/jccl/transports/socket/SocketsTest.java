package io.jccl.transports.socket;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.JcclException;
import io.jccl.ReduceOp;
import io.jccl.UniqueId;
import io.jccl.internal.memory.Allocation;
import io.jccl.spi.Launcher;
import io.jccl.testing.Checks;
import io.jccl.testing.MemoryKind;
import io.jccl.testing.Ranks;
import io.jccl.transports.ForcedTransport;
import io.jccl.transports.ThisProcess;
import io.jccl.transports.ThisProcess.Socket;
import java.io.IOException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.ServerSocket;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SocketsTest {
  /** Takes a reading while all ranks rest after their work, with their links still open. */
  private static <T> T after(
      int size, Map<String, String> options, Ranks.Body work, Supplier<T> reading) {
    List<T> read = new ArrayList<>();
    CyclicBarrier resting = new CyclicBarrier(size, () -> read.add(reading.get()));
    Ranks.run(
        size,
        options,
        comm -> {
          work.run(comm);
          resting.await(60, TimeUnit.SECONDS);
        });
    return read.get(0);
  }

  @ParameterizedTest
  @CsvSource({"1, 1, '', Simple", "2, 3, '', Simple", "3, 1, 1024, Simple", "2, 2, '', LL128"})
  void everyOperatorIsRightOverStripes(
      String threads, String sockets, String size, String protocol) {
    Ranks.run(
        3,
        ForcedTransport.SOCKET.options(
            "MCCL_SOCKET_NTHREADS",
            threads,
            "MCCL_NSOCKS_PERTHREAD",
            sockets,
            "MCCL_BUFFSIZE",
            size,
            "MCCL_PROTO",
            protocol,
            "HCCL_DETERMINISTIC",
            "true"),
        comm -> {
          Checks.assorted(comm, 0, 3, 8_195);
          new Checks(comm, ElementType.UINT8).reductions(30_011, ReduceOp.SUM, 2, false);
          new Checks(comm, ElementType.FLOAT32).allReduce(1_000_003, ReduceOp.SUM, true);
        });
  }

  @Tag("MCCL_SOCKET_NTHREADS")
  @Tag("MCCL_NSOCKS_PERTHREAD")
  @ParameterizedTest
  @CsvSource({"2, 3, 6", "4, 100, 64"})
  void helperThreadsOpenTheirSocketsAndEndWithTheLink(int threads, int each, int stripes)
      throws Exception {
    Map<String, String> options =
        ForcedTransport.SOCKET.options(
            "MCCL_SOCKET_NTHREADS", "" + threads, "MCCL_NSOCKS_PERTHREAD", "" + each);
    Supplier<Integer> sockets = () -> ThisProcess.sockets().size();
    int plain = after(2, ForcedTransport.SOCKET.options(), Communicator::barrier, sockets);
    List<Integer> counts =
        after(
            2,
            options,
            Communicator::barrier,
            () -> List.of(sockets.get(), ThisProcess.coresOfThreads("jccl-socket").size()));
    // Both ends of each socket are here. Those of the rendezvous may be closing still.
    assertThat(counts.get(0) - plain).isBetween(2 * stripes - 5, 2 * stripes + 5);
    assertThat(counts.get(1)).isEqualTo(2 * threads);
    Ranks.eventually(() -> ThisProcess.coresOfThreads("jccl-socket").isEmpty());
  }

  @Test
  void aPeerThatClosesEndsAWaitOnStripes() {
    Ranks.run(
        2,
        ForcedTransport.SOCKET.options("MCCL_SOCKET_NTHREADS", "2"),
        comm -> {
          if (comm.rank() == 0) {
            assertThatExceptionOfType(JcclException.class)
                .isThrownBy(() -> comm.broadcast(Buffer.of(new long[4_000_000]), 0))
                .withMessageContaining("rank 1 closed");
          }
        });
  }

  private static void exchangeWithAll(Communicator comm) {
    comm.group(
        () -> {
          for (int peer = 0; peer < comm.size(); peer++) {
            comm.send(Buffer.of(new long[50_000]), peer);
            comm.receive(Buffer.of(new long[50_000]), peer);
          }
        });
  }

  private static long bytesPerRank(int size, String shared) {
    Map<String, String> options =
        ForcedTransport.SOCKET.options(
            "MCCL_NET_SHARED_BUFFERS", shared, "HCCL_DETERMINISTIC", "true");
    long before = MemoryKind.bytesInUse();
    long held = after(size, options, SocketsTest::exchangeWithAll, Allocation::liveBytes) - before;
    assertThat(MemoryKind.bytesInUse()).as("all is freed").isEqualTo(before);
    return held / size;
  }

  @Tag("MCCL_NET_SHARED_BUFFERS")
  @Test
  void withSharedBuffersAFurtherPeerCostsLessThanAPage() {
    assertThat((bytesPerRank(6, "1") - bytesPerRank(2, "1")) / 4).isLessThan(4096);
    assertThat((bytesPerRank(6, "0") - bytesPerRank(2, "0")) / 4).isGreaterThan(100_000);
  }

  @Tag("MCCL_SOCKET_FAMILY")
  @Test
  void everythingRunsOverIpv6() throws IOException {
    assumeTrue(
        NetworkInterface.getByName("lo").inetAddresses().anyMatch(Inet6Address.class::isInstance));
    Map<String, String> options = ForcedTransport.SOCKET.options("MCCL_SOCKET_FAMILY", "AF_INET6");
    Ranks.eventually(() -> ThisProcess.sockets().isEmpty());
    try (UniqueId id = UniqueId.create(options, Launcher.NONE)) {
      assertThat(id.encode()).contains("@[::1]:");
      CyclicBarrier resting = new CyclicBarrier(2);
      Throwable[] thrown =
          Ranks.threads(
              id,
              2,
              (encoded, rank) -> {
                try (Communicator comm = Communicator.join(encoded, rank, 2, options)) {
                  Checks.assorted(comm, 1_000);
                  assertThat(ThisProcess.sockets())
                      .map(Socket::address)
                      .containsOnly("00000000000000000000000001000000");
                  resting.await(60, TimeUnit.SECONDS);
                }
              });
      assertThat(thrown).containsOnlyNulls();
    }
  }

  @Tag("JCCL_PORT_RANGE")
  @Test
  void everyListenerIsInsideThePortRange() {
    // Below the kernel's own range, so that no connection of another test holds one.
    Map<String, String> options = ForcedTransport.SOCKET.options("JCCL_PORT_RANGE", "23310-23319");
    try (UniqueId id = UniqueId.create(options, Launcher.NONE)) {
      assertThat(id.encode()).matches(".*:2331\\d");
    }
    Ranks.run(
        4,
        options,
        comm -> {
          comm.barrier();
          Ranks.eventually(
              () ->
                  ThisProcess.sockets().stream()
                      .filter(Socket::listens)
                      .allMatch(socket -> socket.port() / 10 == 2331));
          assertThat(ThisProcess.sockets())
              .filteredOn(Socket::listens)
              .hasSizeGreaterThanOrEqualTo(4);
          comm.barrier();
        });
  }

  @Test
  void aFullPortRangeFailsAndIsNamed() throws IOException {
    try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      String range = taken.getLocalPort() + "-" + taken.getLocalPort();
      assertThatExceptionOfType(JcclException.class)
          .isThrownBy(() -> UniqueId.create(Map.of("JCCL_PORT_RANGE", range), Launcher.NONE))
          .withMessageContaining("JCCL_PORT_RANGE=" + range);
    }
  }

  @Tag("MCCL_NET")
  @Test
  void aForcedNetworkThatIsNotThereListsThoseThatAre() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Communicator.join("", 0, 1, Map.of("MCCL_NET", "Myrinet")))
        .withMessageContainingAll("MCCL_NET", "Myrinet", "option", "Socket");
    Ranks.run(
        2,
        ForcedTransport.SOCKET.options("MCCL_NET", "socket"),
        comm -> {
          comm.barrier();
          assertThat(comm.describe()).contains("over Socket with");
        });
  }
}
