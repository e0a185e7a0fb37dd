package io.jccl.transports.ib;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.ReduceOp;
import io.jccl.testing.Ranks;
import io.jccl.testing.Reference;
import io.jccl.testing.StandardOutput;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** What only the kernel's verbs can show. The process must lack CAP_IPC_LOCK. */
@EnabledIfSystemProperty(
    named = Fabric.PROPERTY,
    matches = ".+",
    disabledReason = ".ci/soft-roce runs it")
class IbKernelTest extends OnFabric {
  private static String run(String... command) throws IOException, InterruptedException {
    Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes());
    assertThat(process.waitFor()).as(output).isZero();
    return output;
  }

  private static void limitLockedMemory(String bytes) throws IOException, InterruptedException {
    run("prlimit", "--pid", "" + ProcessHandle.current().pid(), "--memlock=" + bytes + ":");
  }

  @AfterEach
  void nothingStaysPinnedOrOpen() throws IOException, InterruptedException {
    limitLockedMemory("unlimited");
    assertThat(Files.readString(Path.of("/proc/self/status"))).containsPattern("VmPin:\\s+0 kB");
    assertThat(run("rdma", "resource", "show")).contains("pd 1 cq 1 qp 1 ", " mr 0 ctx 0");
  }

  @Test
  void aLargeCallBetweenHostsTakesEveryAdapter() throws IOException, InterruptedException {
    run("ip", "link", "add", "second", "up", "type", "dummy");
    run("ip", "address", "add", "10.78.0.1/24", "dev", "second");
    run("rdma", "link", "add", "rxe1", "type", "rxe", "netdev", "second");
    try {
      Ranks.Body job = comm -> comm.allReduce(new float[1 << 19], ReduceOp.SUM);
      assertThat(
              StandardOutput.of(
                  () -> Ranks.run(2, rank -> logging("JCCL_HOST_ID", "host" + rank), job)))
          .contains("reached through rxe0:1", "reached through rxe1:1");
    } finally {
      run("rdma", "link", "delete", "rxe1");
      run("ip", "link", "delete", "second");
    }
  }

  @Test
  void aLimitTooLowForALinkGivesTheFix() throws IOException, InterruptedException {
    limitLockedMemory("65536");
    assertThatThrownBy(() -> Ranks.run(2, options(), Communicator::barrier))
        .hasMessageContainingAll("cannot register", "ulimit -l unlimited");
  }

  @Test
  void aLimitTooLowForABufferWarnsAndCopies() throws IOException, InterruptedException {
    limitLockedMemory("400000");
    Ranks.Body job =
        comm -> {
          Reference reference = new Reference(ElementType.INT64, 2);
          try (Buffer buffer = Buffer.allocate(ElementType.INT64, 50_000)) {
            reference.fillInput(buffer, comm.rank());
            comm.broadcast(buffer, 0);
            reference.assertCopied(buffer, 0, 0);
          }
        };
    assertThat(StandardOutput.of(() -> Ranks.run(2, logging("MCCL_BUFFSIZE", "64K"), job)))
        .containsPattern("WARN Buffers are copied.*ulimit -l unlimited")
        .contains("rank 0 wrote 0 bytes straight");
  }

  @Tag("slow")
  @Test
  void gidsOfTwoFamiliesGiveTheFix() {
    assertThatThrownBy(
            () ->
                Ranks.run(
                    2, rank -> options("MCCL_IB_GID_INDEX", "" + rank), Communicator::barrier))
        .hasMessageContainingAll("Set MCCL_IB_GID_INDEX", "1 (10.77.0.1, RoCE v2, dummy0)");
  }

  /** The compiler makes a thread allocate now and then, so the best of several rounds counts. */
  @Tag("slow")
  @Test
  void callsAllocateNothing() {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    Ranks.run(
        2,
        options(),
        comm -> {
          float[] small = new float[10];
          float[] large = new float[40_000];
          try (Buffer registered = Buffer.allocate(ElementType.FLOAT32, large.length)) {
            long least = Long.MAX_VALUE;
            for (int round = 0; round < 8; round++) {
              long before = threads.getCurrentThreadAllocatedBytes();
              comm.allReduce(small, ReduceOp.SUM);
              comm.allReduce(large, ReduceOp.SUM);
              comm.allReduce(registered, ReduceOp.SUM);
              comm.broadcast(registered, 1);
              least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
            }
            assertThat(least).isZero();
          }
        });
  }
}
