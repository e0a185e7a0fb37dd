package io.jccl.internal.gpu;

import static io.jccl.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.sun.management.ThreadMXBean;
import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.ReduceOp;
import io.jccl.testing.Checks;
import io.jccl.testing.Gpus;
import io.jccl.testing.Means;
import io.jccl.testing.OnGpus;
import io.jccl.testing.OverlappingCalls;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DeviceOperatorsTest extends OnGpus {
  @Test
  void callsThatShareMemoryGiveTheResultOfTheirOrder() {
    run(
        on("0 0"),
        comm -> {
          long stream = cuda(comm).threadStream();
          for (int seed = 0; seed < 4; seed++) {
            new OverlappingCalls(comm, 17_001, comm::group).check(seed);
            new OverlappingCalls(
                    comm,
                    1_001,
                    body -> {
                      comm.gpu().enqueue(stream, body);
                      comm.gpu().synchronize(stream);
                    })
                .check(100 + seed);
          }
        });
  }

  @Test
  void aMeanFitsItsTypeAndKeepsTinyValues() {
    run(on("0 0 0"), Means::checkAllTypes);
  }

  @ParameterizedTest
  @ValueSource(strings = {"0", "0 0", "0 0 0", "0 0 0 0 0"})
  void everyOperatorTypeAndReductionAgreesWithTheReference(String list) {
    if (!list.equals("0 0 0")) {
      assumeThorough();
    }
    int[] counts = isThorough() ? new int[] {0, 1, 67, 5_003} : new int[] {1031};
    run(
        on(list),
        comm -> {
          for (ElementType type : ElementType.values()) {
            Checks checks = new Checks(comm, type);
            for (int count : counts) {
              for (ReduceOp op : ReduceOp.values()) {
                int turn = count + op.ordinal() + type.ordinal();
                checks.reductions(count, op, turn % comm.size(), turn % 2 == 0);
              }
              checks.copies(count, type.ordinal() % comm.size(), type.ordinal() % 2 == 0);
            }
          }
        });
  }

  @ParameterizedTest
  @ValueSource(strings = {"ring", "H-D_R", "NHR", "NHR_V1", "NB", "pipeline", "pairwise", "AHC"})
  void theHostsAlgorithmsRunBetweenServers(String algorithm) {
    assumeThorough();
    run(
        spread(on("0 0 0 0 0 0", "HCCL_ALGO", "level1:" + algorithm), "a b c a b c"),
        comm -> {
          Checks checks = new Checks(comm, ElementType.INT32);
          checks.reductions(60_001, ReduceOp.AVG, 1, true);
          checks.copies(10_001, 4, false);
        });
  }

  /** The data is random bits, so that sums round, and there are NaNs and subnormal numbers. */
  @Test
  void resultsHaveTheHostsBits() {
    run(
        on("0 0 0", "HCCL_DETERMINISTIC", "strict"),
        comm -> {
          for (ElementType type : ElementType.values()) {
            for (ReduceOp op : ReduceOp.values()) {
              byte[] host = new byte[8_000];
              byte[] device = new byte[host.length];
              new Random(comm.rank()).nextBytes(host);
              try (Buffer buffer = comm.gpu().allocate(type, host.length / type.bytes())) {
                view(host, type).copyTo(buffer);
                comm.allReduce(buffer, op);
                comm.allReduce(view(host, type), op);
                buffer.copyTo(view(device, type));
              }
              assertThat(device).as("%s of %s", op, type).isEqualTo(host);
            }
          }
        });
  }

  private static Buffer view(byte[] bytes, ElementType type) {
    return Buffer.of(ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder()), type);
  }

  /** A ring would move each byte through the card's memory several times. */
  @ParameterizedTest
  @ValueSource(strings = {"0 0", "0 0 0 0", "0 0 0 0 0 0 0 0"})
  void aLargeSumOnOneGpuReducesFromAllPeersAtOnce(String list) {
    assumeThorough();
    int count = gpus == Gpus.CARD ? 64 << 20 : 4 << 20;
    String log =
        logOf(
            on(list),
            comm -> {
              try (Buffer buffer = filled(comm, count, comm.rank())) {
                comm.allReduce(buffer, SUM);
                assertFilled(buffer, comm.size() * (comm.size() - 1) / 2);
              }
            });
    assertThat(log).contains("AllReduce of about %s bytes takes fullmesh,".formatted(4L * count));
  }

  @Test
  void aBufferOfMoreThanFourGibibytesIsRightToItsEnd() {
    assumeTrue(gpus == Gpus.CARD, "the stand-in has less memory");
    long count = (1L << 30) + 1_000_003;
    run(
        on("0 0"),
        comm -> {
          try (Buffer buffer = comm.gpu().allocate(ElementType.INT32, count)) {
            Buffer tail = buffer.slice(count - 2_000_000, 2_000_000);
            fill(tail, 1 + comm.rank());
            comm.allReduce(buffer, SUM);
            assertFilled(tail, 3);
          }
        });
  }

  /** The program of so many calls is too long for a block's shared memory. */
  @Test
  void aGroupsCallsSeeEachOthersResults() {
    run(
        on("0 0"),
        comm -> {
          try (Buffer buffer = filled(comm, 20_001, 1);
              Buffer copy = filled(comm, 20_001, 0)) {
            comm.async(
                    () -> {
                      for (int call = 0; call < 24; call++) {
                        comm.allReduce(buffer, SUM);
                      }
                    })
                .await();
            comm.group(
                () -> {
                  comm.send(buffer, comm.rank());
                  comm.receive(copy, comm.rank());
                });
            assertFilled(copy, 1 << 24);
          }
        });
  }

  @Tag("JCCL_GPU")
  @Test
  void aCallAllocatesNothingAndTheLogSaysWhoSharesAGpu() {
    var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    run(
        on("0 0"),
        comm -> {
          try (Buffer buffer = filled(comm, 256, 0)) {
            long least = Long.MAX_VALUE;
            for (int round = 0; round < 12; round++) {
              long before = threads.getCurrentThreadAllocatedBytes();
              comm.allReduce(buffer, SUM);
              least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
            }
            assertThat(least).isZero();
          }
        });
    assertThat(logOf(on("0 0"), comm -> assertThat(comm.gpu().index()).isZero()))
        .contains("takes GPU 0", "and shares it with rank 1");
  }
}
