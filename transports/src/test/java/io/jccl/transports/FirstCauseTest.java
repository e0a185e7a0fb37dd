package io.jccl.transports;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.jccl.Buffer;
import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.testing.Ranks;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/**
 * What a rank does while it fails or closes must not take the place of the cause, or hold it up.
 */
class FirstCauseTest {
  private final PrintStream standardOutput = System.out;

  @AfterEach
  void restore() {
    TappedNetwork.tap = TappedNetwork.Tap.NONE;
    System.setOut(standardOutput);
  }

  @Test
  void closingWhileALinkOpensIsNoInterrupt() {
    CountDownLatch opening = new CountDownLatch(1);
    TappedNetwork.tap =
        (pairing, method) -> {
          if (pairing.rank() == 0 && pairing.carriesMessages()) {
            opening.countDown();
            // Rank 1 never dials for this one.
            pairing.openSocket(255);
          }
        };
    Ranks.run(
        2,
        ForcedTransport.SOCKET.options("MCCL_NET", "Tapped"),
        comm -> {
          if (comm.rank() == 0) {
            opening.await();
            return;
          }
          var failure =
              catchThrowableOfType(JcclException.class, () -> comm.send(Buffer.of(new int[1]), 0));
          assertThat(failure).hasMessageContaining("rank 0 has closed its communicator");
          assertThat(failure.reason()).isEqualTo(Reason.ABORTED);
        });
  }

  /** Otherwise a peer that finds a zero-copy send recalled would blame its sender. */
  @Test
  void aRankWithABrokenLinkHasACauseBeforeItRecallsItsZeroCopySends() {
    ByteArrayOutputStream log = new ByteArrayOutputStream();
    System.setOut(new PrintStream(log, true, UTF_8));
    CompletableFuture<String> logAtRecall = new CompletableFuture<>();
    TappedNetwork.tap =
        (pairing, method) -> {
          if (pairing.rank() == 0 && method.equals("recall")) {
            logAtRecall.complete(log.toString(UTF_8));
          } else if (method.equals("receiveHeader") && pairing.carriesMessages()) {
            throw new IOException("reset");
          }
        };
    Ranks.run(
        2,
        ForcedTransport.SOCKET.options("MCCL_NET", "Tapped", "MCCL_DEBUG", "WARN"),
        comm -> {
          if (comm.rank() == 0) {
            assertThatExceptionOfType(JcclException.class)
                .isThrownBy(() -> comm.receive(Buffer.of(new int[1]), 1));
          }
          assertThat(logAtRecall.get()).contains("the link to rank 1 broke");
        });
  }

  @Test
  void aFailureThatCannotBeLoggedStillEndsEveryCall() {
    PrintStream exhausted =
        new PrintStream(OutputStream.nullOutputStream()) {
          @Override
          public void print(String line) {
            if (line.contains("bad row")) {
              throw new OutOfMemoryError("on purpose");
            }
          }
        };
    System.setOut(exhausted);
    Ranks.run(
        2,
        rank -> Map.of("MCCL_DEBUG", rank == 1 ? "WARN" : ""),
        comm -> {
          if (comm.rank() == 1) {
            assertThatThrownBy(() -> comm.abort(new IllegalStateException("bad row")))
                .isInstanceOf(OutOfMemoryError.class);
          }
          assertThatThrownBy(comm::barrier).hasMessageContainingAll("rank 1 failed", "bad row");
        });
  }
}
