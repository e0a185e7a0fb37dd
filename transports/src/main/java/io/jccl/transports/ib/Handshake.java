package io.jccl.transports.ib;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.jccl.internal.bootstrap.InternalPairing;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.settings.Subsystem;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.Objects;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.function.FailableSupplier;
import org.jspecify.annotations.Nullable;

/** Opens one connection. The ends compare notes after each step, so they give up together. */
final class Handshake {
  /** Says why the two ranks cannot use RDMA, which both of them know. */
  static final class RefusedException extends IOException {
    RefusedException(String message) {
      super(message);
    }
  }

  /** Large messages in registered memory need no slots, so a further peer costs little. */
  private static final int SHARING_BUFFER_BYTES = 128 << 10;

  private static final byte[] NOTHING = {};
  private static final byte DONE = 1;
  private static final byte FAILED = 0;

  private final InternalPairing pairing;
  private @Nullable Connection connection;

  Handshake(InternalPairing pairing) {
    this.pairing = pairing;
  }

  Connection open(FailableSupplier<Domain, IOException> domain) throws IOException {
    try {
      byte[] introduction = together(() -> prepare(domain.get()));
      Connection prepared = Objects.requireNonNull(connection);
      together(
          () -> {
            prepared.connect(introduction);
            return NOTHING;
          });
      together(() -> knock(prepared, domain.get()));
      for (int pair = 0;
          pair < prepared.pairs.count() && pairing.log().shows(Subsystem.NET);
          pair++) {
        pairing
            .log()
            .info(
                Subsystem.NET,
                "rank %s is reached through %s, queue pair %s: %s"
                    .formatted(
                        pairing.peer(), domain.get().port, pair, prepared.pairs.query(pair)));
      }
      return prepared;
    } catch (IOException | RuntimeException e) {
      if (connection != null) {
        connection.close();
      }
      throw e;
    }
  }

  private byte[] prepare(Domain domain) throws IOException {
    boolean shares =
        pairing.carriesMessages() && pairing.settings().get(SettingsTable.NET_SHARED_BUFFERS);
    int bytes =
        shares ? Math.min(pairing.bufferBytes(), SHARING_BUFFER_BYTES) : pairing.bufferBytes();
    connection = new Connection(domain, pairing.peer(), bytes);
    return connection.introduction();
  }

  /**
   * A wrong address connects without complaint, and shows only when a packet gets no answer. An
   * adapter may be retrying for ever, so this gives up while there is time for another network.
   */
  private byte[] knock(Connection connected, Domain domain) throws IOException {
    Duration limit = pairing.settings().get(SettingsTable.CONNECT_TIMEOUT).dividedBy(4);
    connected.knock();
    long start = System.nanoTime();
    try {
      for (boolean late = false; connected.isAnswering(); ) {
        if (late) {
          throw new IOException(
              "rank %s did not answer on %s within %s s, a quarter of HCCL_CONNECT_TIMEOUT"
                  .formatted(pairing.peer(), domain.port, limit.toMillis() / 1e3));
        }
        pairing.deadline().pause();
        late = System.nanoTime() - start > limit.toNanos();
        connected.poll();
        connected.pairs.throwIfFailed();
      }
      return NOTHING;
    } catch (IOException e) {
      throw new IOException(e.getMessage() + ". " + domain.addressAdvice(), e);
    }
  }

  /** Runs a step, and returns what the peer's gave. */
  private byte[] together(FailableSupplier<byte[], IOException> step) throws IOException {
    byte[] mine;
    try {
      mine = ArrayUtils.addFirst(step.get(), DONE);
    } catch (IOException e) {
      String reason = "on rank %s, %s".formatted(pairing.rank(), e.getMessage());
      mine = ArrayUtils.addFirst(reason.getBytes(UTF_8), FAILED);
    }
    byte[] theirs = pairing.exchange(mine);
    byte[] verdict = mine[0] == FAILED ? mine : theirs;
    byte[] rest = Arrays.copyOfRange(verdict, 1, verdict.length);
    if (verdict[0] == FAILED) {
      throw new RefusedException(new String(rest, UTF_8));
    }
    return rest;
  }
}
