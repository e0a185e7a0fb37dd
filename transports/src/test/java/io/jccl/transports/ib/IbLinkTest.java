package io.jccl.transports.ib;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.summingLong;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.JcclException;
import io.jccl.ReduceOp;
import io.jccl.testing.Checks;
import io.jccl.testing.MemoryKind;
import io.jccl.testing.Ranks;
import io.jccl.testing.Reference;
import io.jccl.testing.StandardOutput;
import io.jccl.transports.ib.Fabric.VerbsCall;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CyclicBarrier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** These run on a model of the verbs, and under {@code .ci/soft-roce} on the kernel's. */
class IbLinkTest extends OnFabric {
  private static final Reference LONGS = new Reference(ElementType.INT64, 2);

  // Positions among the arguments of a post.
  private static final int PAIR = 0;
  private static final int OPCODE = 1;
  private static final int BYTES = 5;

  /** Rank 0 sends to rank 1, which checks. */
  private static void transfer(Communicator comm, Buffer buffer) {
    if (comm.rank() == 0) {
      LONGS.fillInput(buffer, 0);
      comm.send(buffer, 1);
    } else {
      comm.receive(buffer, 0);
      LONGS.assertCopied(buffer, 0, 0);
    }
  }

  private static Ranks.Body transferOf(MemoryKind sender, MemoryKind receiver, int bytes) {
    return comm -> {
      try (Buffer buffer =
          (comm.rank() == 0 ? sender : receiver).allocate(ElementType.INT64, bytes / 8)) {
        transfer(comm, buffer);
      }
    };
  }

  @Tag("slow")
  @ParameterizedTest
  @CsvSource({
    "1, 0, 4M, Simple",
    "3, 0, 64K, Simple",
    "3, 1, 256K, Simple",
    "2, 1, 64K, LL",
    "2, 0, 64K, LL128"
  })
  void everyOperatorIsRightOnEveryKindOfMemory(
      String pairs, String split, String buffer, String protocol) {
    Ranks.run(
        3,
        options(
            "MCCL_IB_QPS_PER_CONNECTION",
            pairs,
            "MCCL_IB_SPLIT_DATA_ON_QPS",
            split,
            "MCCL_BUFFSIZE",
            buffer,
            "MCCL_PROTO",
            protocol),
        comm -> {
          Checks.assorted(comm, 0, 301);
          Checks large = new Checks(comm, ElementType.INT64);
          large.reductions(25_001, ReduceOp.SUM, 1, split.equals("1"));
          large.copies(9_001, 2, split.equals("0"));
          assertThat(comm.describe()).contains("over IB with");
        });
  }

  @Tag("slow")
  @ParameterizedTest
  @ValueSource(
      strings = {
        "ring",
        "H-D_R",
        "NHR",
        "NHR_V1",
        "NB",
        "AHC",
        "AHC_BROKE",
        "pipeline",
        "pairwise",
        "fullmesh",
        "Tree"
      })
  @EnabledIfSystemProperty(named = "jccl.test.long", matches = "true")
  void everyAlgorithmRuns(String algorithm) {
    boolean tree = algorithm.equals("Tree");
    Ranks.run(
        4,
        rank ->
            options(
                "JCCL_HOST_ID",
                "host" + rank % (algorithm.equals("pipeline") ? 2 : 3),
                "MCCL_BUFFSIZE",
                "64K",
                "HCCL_DETERMINISTIC",
                "" + !algorithm.equals("pipeline"),
                tree ? "MCCL_ALGO" : "HCCL_ALGO",
                tree ? algorithm : "level1:" + algorithm),
        comm -> {
          Checks checks = new Checks(comm, ElementType.INT64);
          for (boolean inPlace : List.of(true, false)) {
            if (algorithm.equals("pairwise")) {
              checks.allToAll(9_001);
            } else {
              checks.allReduce(50_003, ReduceOp.SUM, inPlace);
            }
          }
          assertThat(comm.lastAlgorithms()).contains(algorithm);
        });
  }

  @Tag("slow")
  @Test
  void theEndsMaySplitDifferentlyOverTheSmallestBuffer() {
    Ranks.run(
        2,
        rank ->
            options(
                "MCCL_IB_QPS_PER_CONNECTION",
                "2",
                "MCCL_IB_SPLIT_DATA_ON_QPS",
                "" + rank,
                "MCCL_BUFFSIZE",
                "1024"),
        comm -> {
          new Checks(comm, ElementType.UINT8).reductions(1_003, ReduceOp.MAX, 0, true);
          transferOf(MemoryKind.OFF_HEAP, MemoryKind.ARRAY, 65 << 10).run(comm);
        });
  }

  @ParameterizedTest
  @EnumSource
  void largeTransfersLandStraightInJcclsOwnMemoryAndInNoOther(MemoryKind kind) {
    int bytes = 300 << 10;
    Ranks.Body both =
        comm -> {
          transferOf(kind, MemoryKind.OFF_HEAP, bytes).run(comm);
          transferOf(MemoryKind.OFF_HEAP, kind, bytes).run(comm);
        };
    assertThat(StandardOutput.of(() -> Ranks.run(2, logging(), both)))
        .contains(
            "rank 0 wrote %s bytes straight"
                .formatted(kind == MemoryKind.OFF_HEAP ? 2 * bytes : bytes));
  }

  @Test
  void aRegistrationLastsExactlyAsLongAsItsMemory() {
    fabric.watch();
    CyclicBarrier both = new CyclicBarrier(2);
    Ranks.run(
        2,
        options(),
        comm -> {
          transfer(comm, Buffer.of(new long[1]));
          // Each round is likely to get the address of the one before, with other pages.
          for (int round = 1; round <= 3; round++) {
            try (Buffer buffer = Buffer.allocate(ElementType.INT64, 20_000)) {
              transfer(comm, buffer);
              transfer(comm, buffer.slice(round, 10_000));
            }
            both.await();
            assertThat(fabric.calls("registerMemory")).hasSize(2 + 2 * round);
            assertThat(fabric.calls("deregister")).hasSize(2 * round);
            both.await();
          }
        });
  }

  @Tag("slow")
  @Test
  void aHugeBufferIsPinnedOnlyWhereItIsUsed() {
    fabric.watch();
    try (Buffer huge = Buffer.allocate(ElementType.INT64, 1 << 27)) {
      // More than a chunk each, across the end of a window.
      Ranks.run(
          2,
          options(),
          comm -> transfer(comm, huge.slice((1 + comm.rank() * 4L << 23) - 1_000, 600_000)));
      assertThat(fabric.calls("registerMemory"))
          .hasSize(6)
          .allMatch(call -> call.number(2) <= 68 << 20);
      assertThat(fabric.calls("deregister")).hasSize(6);
    }
  }

  @Tag("MCCL_IB_TIMEOUT")
  @Tag("MCCL_IB_RETRY_CNT")
  @Tag("MCCL_IB_GID_INDEX")
  @Tag("MCCL_IB_SL")
  @Tag("MCCL_IB_TC")
  @Tag("MCCL_IB_QPS_PER_CONNECTION")
  @ParameterizedTest
  @CsvSource({"3, 1, 5, 106, 19, 19, 4", "1, 0, 0, 0, 32, 0, 7"})
  void queryingTheQueuePairsGivesWhatWasSet(
      int pairs,
      String gid,
      String level,
      String trafficClass,
      String timeout,
      String verbsTimeout,
      String retries) {
    Map<String, String> options =
        logging(
            "MCCL_IB_QPS_PER_CONNECTION",
            "" + pairs,
            "MCCL_IB_GID_INDEX",
            gid,
            "MCCL_IB_SL",
            level,
            "MCCL_IB_TC",
            trafficClass,
            "MCCL_IB_TIMEOUT",
            timeout,
            "MCCL_IB_RETRY_CNT",
            retries);
    fabric.watch();
    String log = StandardOutput.of(() -> Ranks.run(2, options, Communicator::barrier));
    // Soft-RoCE takes a service level, but does not keep it.
    assertThat(fabric.calls("connect"))
        .allMatch(call -> ((int[]) call.arguments()[3])[4] == Integer.parseInt(level));
    String queried =
        "GID index %s, traffic class %s, service level %s, timeout %s, retry count %s, MTU"
            .formatted(gid, trafficClass, Fabric.isReal() ? 0 : level, verbsTimeout, retries);
    assertThat(log.lines().filter(line -> line.contains("queue pair")))
        .hasSize(2 * pairs)
        .allSatisfy(line -> assertThat(line).contains(queried));
  }

  /** The posts that carry bytes, when rank 0 sends messages of one frame each. */
  private List<VerbsCall> postsFor(int frames, int frameBytes, String... namesAndValues) {
    fabric.watch();
    fabric.forgetCalls();
    Map<String, String> options = options(namesAndValues);
    options.put("MCCL_NET_SHARED_BUFFERS", "0");
    Ranks.Body one = transferOf(MemoryKind.ARRAY, MemoryKind.ARRAY, frameBytes - 24);
    Ranks.run(
        2,
        options,
        comm -> {
          for (int i = 0; i < frames; i++) {
            one.run(comm);
          }
        });
    return fabric.calls("post").stream().filter(post -> post.number(BYTES) > 0).toList();
  }

  @Tag("MCCL_IB_AR_THRESHOLD")
  @ParameterizedTest
  @CsvSource({"'', 8192, false", "'', 8200, true", "16K, 8200, false", "0, 32, true"})
  void dataAboveTheThresholdIsAPlainWrite(String threshold, int bytes, boolean plain) {
    assertThat(postsFor(1, bytes, "MCCL_IB_AR_THRESHOLD", threshold))
        .singleElement()
        .matches(
            post -> (post.number(OPCODE) == Fabric.WRITE) == plain && post.number(BYTES) == bytes);
  }

  @Tag("MCCL_IB_SPLIT_DATA_ON_QPS")
  @ParameterizedTest
  @CsvSource({"0, 4, 1000 1000 2000", "1, 1, 232 384 384"})
  void framesTakeTheQueuePairsInTurnOrAreCutOverAll(String split, int frames, String bytesByPair) {
    Collection<Long> found =
        postsFor(
                frames, 1000, "MCCL_IB_QPS_PER_CONNECTION", "3", "MCCL_IB_SPLIT_DATA_ON_QPS", split)
            .stream()
            .collect(groupingBy(post -> post.number(PAIR), summingLong(post -> post.number(BYTES))))
            .values();
    assertThat(found).map(String::valueOf).containsExactlyInAnyOrder(bytesByPair.split(" "));
  }

  @Test
  void whatWasSentBeforeClosingArrivesAndTheNextReceiveFails() {
    CyclicBarrier closed = new CyclicBarrier(2);
    Ranks.run(
        2,
        options(),
        comm -> {
          Runnable several =
              () -> IntStream.range(0, 9).forEach(i -> transfer(comm, Buffer.of(new long[5])));
          if (comm.rank() == 0) {
            several.run();
            comm.close();
            closed.await();
          } else {
            closed.await();
            several.run();
            assertThatExceptionOfType(JcclException.class)
                .isThrownBy(() -> comm.receive(Buffer.of(new long[5]), 0))
                .withMessageContaining("rank 0 closed its communicator");
          }
        });
  }

  @Test
  void aFailedCallsBufferIsNotWrittenAfterItHasReturned() {
    CyclicBarrier aborted = new CyclicBarrier(2);
    Communicator[] receiver = new Communicator[1];
    fabric.answer(
        "post",
        post -> {
          // The sender has its grant, and is held up until the receiver has given up.
          if (post.number(BYTES) == 80_000) {
            receiver[0].abort(new Exception("on purpose"));
            await(aborted);
          }
          return null;
        });
    Ranks.run(
        2,
        options(),
        comm -> {
          try (Buffer buffer = Buffer.allocate(ElementType.INT64, 10_000)) {
            if (comm.rank() == 1) {
              receiver[0] = comm;
            }
            assertThatThrownBy(() -> transfer(comm, buffer)).hasMessageContaining("on purpose");
            if (comm.rank() == 1) {
              assertThat(fabric.calls("destroyPair")).hasSize(1);
              aborted.await();
            }
            aborted.await();
            long[] contents = new long[10_000];
            buffer.copyTo(Buffer.of(contents));
            assertThat(Arrays.equals(contents, new long[10_000])).isEqualTo(comm.rank() == 1);
          }
        });
  }

  private static void await(CyclicBarrier barrier) {
    try {
      barrier.await();
    } catch (Exception e) {
      throw new AssertionError(e);
    }
  }

  /** Gives every queue pair a peer that does not exist. Soft-RoCE takes 7 retries as endless. */
  private void misdirect() {
    fabric.answer(
        "connect",
        call -> {
          call.arguments()[1] = 0xfff00;
          return null;
        });
  }

  @Test
  @EnabledIfSystemProperty(named = "jccl.test.long", matches = "true")
  void aPeerThatDoesNotAnswerIsNamedWithTheAdapterTheStatusAndTheSettings() {
    misdirect();
    assertThatThrownBy(() -> Ranks.run(2, options("MCCL_IB_RETRY_CNT", "2"), Communicator::barrier))
        .hasMessageMatching("(?s).*a transfer with rank [01] on \\w+:1 ended with status 12 .*")
        .hasMessageContainingAll(
            "retry counter exceeded",
            "MCCL_IB_TIMEOUT=\"14\"",
            "Set MCCL_IB_GID_INDEX",
            "10.77.0.1");
  }

  @Tag("slow")
  @Test
  void unforcedAPairThatCannotReachEachOtherWarnsAndTakesSockets() {
    misdirect();
    assertThat(refusalWith(rank -> options("MCCL_IB_RETRY_CNT", "2"))).contains("status 12");
  }

  @Tag("MCCL_IB_DISABLE")
  @ParameterizedTest
  @CsvSource({"0, IB", "1, Socket"})
  void betweenHostsIbComesBeforeSocketsUnlessItIsDisabled(String disabled, String network) {
    Ranks.run(
        2,
        rank -> options("MCCL_NET", "", "MCCL_IB_DISABLE", disabled, "JCCL_HOST_ID", "host" + rank),
        comm -> {
          comm.barrier();
          assertThat(comm.describe()).contains("over " + network + " with");
        });
  }

  @Tag("slow")
  @Test
  void aGidIndexThatThePortLacksListsThoseItHas() {
    assertThat(refusalWith(rank -> options("MCCL_IB_GID_INDEX", "3")))
        .contains("has no GID under MCCL_IB_GID_INDEX=\"3\"", "1 (10.77.0.1, RoCE v2");
  }

  @Test
  void forcingIbWithNoUsablePortSaysWhatWasLookedForAndFound() {
    assertThatThrownBy(() -> Communicator.join("", 0, 1, options("MCCL_IB_HCA", "mlx9")))
        .hasMessageContainingAll(
            "MCCL_NET", "class/infiniband", "MCCL_IB_HCA=\"mlx9\"", ":1 (Ethernet, ACTIVE)");
  }
}
