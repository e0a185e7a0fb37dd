package io.jccl.internal.peers;

import static io.jccl.ElementType.INT64;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Buffer;
import io.jccl.testing.Ranks;
import java.nio.ByteBuffer;
import java.util.Map;
import org.junit.jupiter.api.Test;

class PeerArraysTest {
  private static final int COUNT = 1 << 14;

  private static ByteBuffer viewOf(long address) {
    return Buffer.wrap(address, INT64, COUNT).asByteBuffer();
  }

  @Test
  void everyRankSeesEveryBufferAsItWasEvenAfterItsOwnerHasClosedIt() {
    Ranks.run(
        3,
        Map.of(),
        comm -> {
          Buffer own = comm.allocate(INT64, COUNT);
          viewOf(own.address()).putLong(0, 10 + comm.rank());
          try (PeerArrays all = PeerArrays.map(comm, own).orElseThrow()) {
            own.close();
            comm.barrier();
            int peer = (comm.rank() + 1) % 3;
            assertThat(viewOf(all.addresses()[peer]).getLong(0)).isEqualTo(10 + peer);
          }
        });
  }

  @Test
  void noRankGetsAResultIfOneHasPrivateMemoryOrAnotherSize() {
    Ranks.run(
        3,
        Map.of(),
        comm -> {
          try (Buffer mixed =
                  comm.rank() == 1 ? Buffer.allocate(INT64, COUNT) : comm.allocate(INT64, COUNT);
              Buffer uneven = comm.allocate(INT64, COUNT + comm.rank() / 2)) {
            assertThat(PeerArrays.map(comm, mixed)).isEmpty();
            assertThat(PeerArrays.map(comm, uneven)).isEmpty();
          }
        });
  }

  @Test
  void noRankGetsAResultOnTwoHosts() {
    Ranks.run(
        4,
        rank -> Map.of("JCCL_HOST_ID", "host" + rank / 2),
        comm -> {
          try (Buffer own = comm.allocate(INT64, COUNT)) {
            assertThat(PeerArrays.map(comm, own)).isEmpty();
          }
        });
  }
}
