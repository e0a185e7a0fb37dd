package io.jccl.transports;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.ReduceOp;
import io.jccl.testing.Checks;
import io.jccl.testing.Ranks;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** The protocols and the channels: how a schedule goes on the wire. */
class ProtocolsTest {
  private static final int MEBIBYTE = 1 << 20;

  /** P2P and SHM carry lines in the same rings. Other tests run Simple with its usual buffer. */
  @ParameterizedTest
  @CsvSource({
    "LL, P2P, ''",
    "LL, SHM, 1024",
    "LL, SOCKET, ''",
    "LL, SOCKET, 1024",
    "LL128, P2P, 1024",
    "LL128, SHM, ''",
    "LL128, SOCKET, ''",
    "LL128, SOCKET, 1024",
    "Simple, P2P, 1024",
    "Simple, SHM, 1024",
    "Simple, SOCKET, 1024"
  })
  void everyOperatorIsRightInEveryProtocol(
      String protocol, ForcedTransport transport, String size) {
    Ranks.run(
        3,
        transport.options(
            "MCCL_PROTO",
            protocol,
            "MCCL_BUFFSIZE",
            size,
            "MCCL_LL_BUFFSIZE",
            size,
            "MCCL_LL128_BUFFSIZE",
            size,
            "HCCL_DETERMINISTIC",
            "true"),
        comm -> Checks.assorted(comm, 0, 1, 29, 255, 9_001));
  }

  /** What rank 0 sends on each link, when two ranks all-reduce a mebibyte. */
  private static List<Long> bytesOnTheWire(String... settings) {
    Map<String, String> options = ForcedTransport.SOCKET.options(settings);
    options.putAll(Map.of("MCCL_NET", "tapped", "HCCL_DETERMINISTIC", "true"));
    TappedNetwork.BYTES_BY_LINK.clear();
    Ranks.run(2, options, comm -> comm.allReduce(new int[MEBIBYTE / 4], ReduceOp.SUM));
    return TappedNetwork.BYTES_BY_LINK.values().stream().map(AtomicLong::get).toList();
  }

  @Tag("MCCL_PROTO")
  @Tag("MCCL_NET")
  @ParameterizedTest
  @CsvSource({
    "'', 1",
    "Simple, 1",
    "LL, 2",
    "LL128, 1.0667",
    "^Simple, 1.0667",
    "'^simple,ll128', 2"
  })
  void theWireCarriesTheFlagsOfTheCheapestProtocolAllowed(String allowed, double bytesPerByte) {
    assertThat(bytesOnTheWire("MCCL_PROTO", allowed))
        .singleElement()
        .satisfies(
            bytes ->
                assertThat((double) bytes).isCloseTo(bytesPerByte * MEBIBYTE, withinPercentage(2)));
  }

  @Tag("MCCL_BUFFSIZE")
  @Tag("MCCL_LL_BUFFSIZE")
  @Tag("MCCL_LL128_BUFFSIZE")
  @ParameterizedTest
  @CsvSource({"Simple, 65536", "LL, 131072", "LL128, 196608"})
  void eachProtocolTakesOnlyItsOwnBuffer(String protocol, long bufferBytes) {
    Ranks.run(
        2,
        ForcedTransport.SHM.options(
            "MCCL_PROTO",
            protocol,
            "MCCL_BUFFSIZE",
            "64K",
            "MCCL_LL_BUFFSIZE",
            "128K",
            "MCCL_LL128_BUFFSIZE",
            "192K"),
        comm -> {
          comm.allReduce(new long[300_000], ReduceOp.SUM);
          assertThat(ThisProcess.segments())
              .hasSize(2)
              .allSatisfy(
                  segment -> assertThat(segment.bytes() - 2 * bufferBytes).isBetween(0L, 65_536L));
          comm.barrier();
        });
  }

  @Tag("MCCL_MIN_NCHANNELS")
  @Tag("MCCL_MAX_NCHANNELS")
  @ParameterizedTest
  @CsvSource({"'', '', 1", "4, '', 4", "4, 2, 2", "'', 8, 1"})
  void channelsCarryEqualPartsOnLinksOfTheirOwn(String least, String most, int channels) {
    assertThat(bytesOnTheWire("MCCL_MIN_NCHANNELS", least, "MCCL_MAX_NCHANNELS", most))
        .hasSize(channels)
        .containsOnly((long) MEBIBYTE / channels);
  }

  @ParameterizedTest
  @EnumSource
  void everyOperatorIsRightOnSeveralChannels(ForcedTransport transport) {
    Ranks.run(
        3,
        transport.options("MCCL_MIN_NCHANNELS", "3", "MCCL_ALGO", "Ring"),
        comm -> {
          Checks.assorted(comm, 0, 2, 1_003);
          new Checks(comm, ElementType.INT64).reduceScatter(250_007, ReduceOp.AVG, false);
        });
  }

  @Test
  void channelsDoNotChangeTheBitsOfASum() {
    float[][] results = new float[2][];
    for (int run = 0; run < 2; run++) {
      int slot = run;
      Ranks.run(
          3,
          Map.of("HCCL_DETERMINISTIC", "true", "MCCL_MIN_NCHANNELS", run == 0 ? "1" : "5"),
          comm -> {
            float[] data = new float[100_000];
            for (int i = 0; i < data.length; i++) {
              data[i] = 1f / (1 + i + 1000 * comm.rank());
            }
            comm.allReduce(Buffer.of(data), ReduceOp.SUM);
            results[slot] = data;
          });
    }
    assertThat(results[1]).isEqualTo(results[0]);
  }
}
