package io.jccl.transports.socket;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.membership.RankTransportContext;
import io.jccl.internal.memory.Allocation;
import io.jccl.internal.settings.Settings;
import io.jccl.spi.Launcher;
import io.jccl.spi.Link;
import io.jccl.spi.Span;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StripedLinkTest {
  private static final ByteStream NO_SOCKET = new PlainStream(-1);

  @Test
  void largeDataIsDealtEvenlyOverTheStripesAndSmallDataIsNot() throws IOException {
    var context = new RankTransportContext(Settings.of(Map.of(), Launcher.NONE));
    List<Stripe> stripes =
        Stream.generate(() -> new Stripe(NO_SOCKET, 1 << 20, context)).limit(3).toList();
    Link link =
        new StripedLink(
            SocketLink.staging(NO_SOCKET, 1 << 20, context),
            stripes,
            List.of(new StripeWorker(List.of(), Thread::new)));
    try (Allocation data = Allocation.of(6 << 16)) {
      assertThat(link.send(new Span().pointAt(data.address(), 100), false)).isEqualTo(100);
      for (long sent = 0; sent < data.bytes(); ) {
        sent += link.send(new Span().pointAt(data.address() + sent, data.bytes() - sent), false);
      }
      assertThat(stripes).map(stripe -> stripe.outgoing.size()).containsOnly(2L << 16);
    } finally {
      link.close();
    }
  }

  @ParameterizedTest
  @CsvSource({
    "0x1d0f, '', '', 2, 8, 0",
    "0x1ae0, '', '', 4, 1, 0",
    "0x8086, '', '', 0, 1, 0",
    "0x1d0f, 16, '', 16, 4, 1",
    "0x1d0f, 0, '', 0, 1, 0",
    "0x8086, '', 4, 0, 1, 1",
    "0x8086, 3, 5, 3, 5, 0"
  })
  void theCountsFollowTheSettingsAndThenTheVendor(
      String vendor,
      String threads,
      String each,
      int gotThreads,
      int gotEach,
      int warned,
      @TempDir Path nic)
      throws IOException {
    Files.writeString(
        Files.createDirectory(nic.resolve("device")).resolve("vendor"), vendor + "\n");
    Map<String, String> options =
        Map.of("MCCL_SOCKET_NTHREADS", threads, "MCCL_NSOCKS_PERTHREAD", each);
    List<String> warnings = new ArrayList<>();
    assertThat(
            Striping.of(
                new RankTransportContext(Settings.of(options, Launcher.NONE)), nic, warnings::add))
        .isEqualTo(new Striping(gotThreads, gotEach));
    assertThat(warnings).hasSize(warned);
  }
}
