package io.jccl.tools.replay;

import static io.jccl.ElementType.BFLOAT16;
import static io.jccl.ElementType.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.Handle;
import io.jccl.ReduceOp;
import io.jccl.internal.launch.ThreadCluster;
import io.jccl.internal.schedule.Operator;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Real jobs of three ranks, traced and then replayed. */
class RecordedJobTest {
  private static final long[] COUNTS = {1, 0, 3};
  private static final long[] OFFSETS = {4, 0, 1};

  @TempDir Path folder;

  /** Ranks 0 and 2 are one server. They share a file, and rank 1 has its own. */
  private List<Path> record(String name, Consumer<Communicator> body) {
    List<Path> files = List.of(folder.resolve(name + "-even"), folder.resolve(name + "-odd"));
    IntFunction<Map<String, String>> options =
        rank ->
            Map.of(
                "MCCL_DEBUG",
                "TRACE",
                "MCCL_DEBUG_FILE",
                files.get(rank % 2).toString(),
                "JCCL_HOST_ID",
                "host " + rank % 2,
                "MCCL_ALGO",
                "ring, pairwise",
                "HCCL_DETERMINISTIC",
                "true");
    new ThreadCluster<>(ThreadCluster.noInputs(3), Map.of(), options)
        .runUnwrapped(
            (rank, none) -> {
              body.accept(rank.communicator());
              return null;
            });
    return files;
  }

  private static Buffer ints(long count) {
    return Buffer.of(new int[(int) count]);
  }

  private static void everyCall(Communicator comm) {
    int rank = comm.rank();
    try (Buffer whole = Buffer.allocate(INT32, 6)) {
      for (boolean inPlace : new boolean[] {false, true}) {
        Buffer other = inPlace ? whole : ints(6);
        Buffer part = other.slice(2L * rank, 2);
        Buffer listedPart = other.slice(OFFSETS[rank], COUNTS[rank]);
        comm.allReduce(whole, other, ReduceOp.MIN);
        comm.reduceScatter(whole, part, ReduceOp.PROD);
        comm.allGather(part, whole);
        comm.broadcast(whole, other, 1);
        comm.reduce(whole, other, ReduceOp.AVG, 2);
        comm.scatter(whole, part, 1);
        comm.gather(part, whole, 2);
        comm.reduceScatterV(whole, COUNTS, OFFSETS, listedPart, ReduceOp.MAX);
        comm.allGatherV(listedPart, whole, COUNTS, OFFSETS);
      }
      comm.allToAll(whole, ints(6));
      long[] same = {COUNTS[rank], COUNTS[rank], COUNTS[rank]};
      comm.allToAllV(whole, COUNTS, OFFSETS, ints(12), same, new long[] {8, 4, 0});
      comm.allToAllVC(whole, ints(9), new long[][] {{1, 2, 3}, {0, 0, 1}, {2, 2, 0}});
    }
    comm.barrier();
    comm.group(
        () -> {
          comm.send(Buffer.of(new short[5], BFLOAT16), (rank + 1) % 3);
          comm.group(() -> comm.allReduce(new double[0], ReduceOp.SUM));
          comm.receive(Buffer.of(new short[5], BFLOAT16), (rank + 2) % 3);
        });
    Handle sum = comm.async(() -> comm.allReduce(new float[1000], ReduceOp.SUM));
    comm.broadcastObject("text", 0);
    sum.await();
    Communicator child = comm.split(rank == 0 ? Communicator.NO_COLOR : 4, -rank);
    if (child != null) {
      child.allReduce(new long[7], ReduceOp.SUM);
    }
  }

  /** One rank's calls on the communicator that joined first. */
  private static List<String> callsOf(List<Path> files, int rank) throws IOException {
    String start = "[%s] JCCL TRACE %s #".formatted(rank, TraceReader.read(files).get(0).id());
    return Files.readAllLines(files.get(rank % 2)).stream()
        .filter(line -> line.contains(start))
        .map(line -> line.replaceFirst(".*? #\\d+ ", ""))
        .filter(call -> !call.equals("await"))
        .toList();
  }

  @Test
  void aReplayMakesTheVeryCallsThatWereRecorded() throws IOException {
    List<Path> original = record("original", RecordedJobTest::everyCall);
    List<RankTrace> ranks = TraceReader.read(original).get(0).ranks();
    List<Path> again =
        record(
            "again",
            comm -> {
              List<ReplayStep> steps = ranks.get(comm.rank()).steps;
              try (ReplayBuffers memory = new ReplayBuffers(steps)) {
                Rerun.runSteps(comm, steps, memory);
              }
            });
    for (int rank = 0; rank < 3; rank++) {
      assertThat(callsOf(again, rank)).isEqualTo(callsOf(original, rank));
    }
    assertThat(callsOf(original, 2))
        .containsSubsequence(
            "Reduce op=avg root=2 type=int32 count=6 input=offheap output=heap",
            "ReduceScatter op=prod type=int32 count=2 input=offheap output=inplace",
            "Gather root=2 type=int32 count=2 input=offheap output=inplace",
            "AllGatherV type=int32 output.counts=1,0,3 output.offsets=4,0,1"
                + " input=offheap output=inplace",
            "group calls=3",
            "send peer=0 type=bfloat16 count=5 input=heap",
            "async calls=1",
            "split color=4 key=-2",
            "close");
  }

  @Test
  void reportsTheTimesOfEveryCommunicatorOnItsOwnLayout() {
    Replayed replayed = Replayed.with(record("job", RecordedJobTest::everyCall).toArray());
    assertThat(replayed.status()).as(replayed.output()).isZero();
    assertThat(replayed.output())
        .containsPattern("communicator \\w+, layout 2,1, .*MCCL_ALGO=ring,pairwise")
        .containsPattern("communicator \\w+, split from \\w+, layout 2x1")
        .containsPattern("\n +2( +\\d+\\.\\d+){3}  AllReduce\\(min\\) of 6 int32\n")
        .contains("group: send of 5 bfloat16 and 2 more", "AllReduce(sum) of 7 int64");
    for (Operator operator : Operator.values()) {
      assertThat(replayed.output()).containsPattern("  " + operator + "[ (]");
    }
  }

  @Test
  void callsThatNeverRanAreNotInTheTrace() throws IOException {
    List<Path> files =
        record(
            "job",
            comm -> {
              Runnable abandoned =
                  () -> {
                    comm.barrier();
                    comm.broadcast(ints(1), 9);
                  };
              assertThatThrownBy(() -> comm.group(abandoned)).hasMessageContaining("root 9");
              assertThatThrownBy(() -> comm.send(ints(1), comm.rank()));
              comm.allReduce(new int[1], ReduceOp.SUM);
            });
    assertThat(callsOf(files, 1))
        .map(call -> call.split(" ")[0])
        .containsExactly("join", "AllReduce", "close");
  }

  @Test
  void theCallThatFailedIsInTheTraceAndIsFound() {
    List<Path> files =
        record(
            "job",
            comm -> {
              int[] data = new int[comm.rank() == 1 ? 5 : 4];
              assertThatThrownBy(() -> comm.allReduce(data, ReduceOp.SUM));
            });
    Replayed replayed = Replayed.with(files.toArray());
    assertThat(replayed.status()).isOne();
    assertThat(replayed.output())
        .contains(
            "the ranks disagree on collective 1",
            "ranks 0, 2: AllReduce(sum) of 4 int32 (" + files.get(0),
            "rank 1: AllReduce(sum) of 5 int32 (" + files.get(1));
  }
}
