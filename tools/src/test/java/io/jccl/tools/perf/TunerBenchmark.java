package io.jccl.tools.perf;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.ReduceOp;
import io.jccl.UniqueId;
import io.jccl.internal.topology.Layout;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;

/**
 * One rank of {@code benchmarks/tuner}. It times the tuner's choice and every forced algorithm in
 * turns, each on a communicator of its own, and rank 0 prints a line per operator, size and
 * contender. Arguments: layout, rank, id file, operators, sizes in bytes.
 */
public final class TunerBenchmark {
  private static final List<String> ALGORITHMS =
      List.of(
          "ring",
          "H-D_R",
          "NHR",
          "NHR_V1",
          "NB",
          "AHC",
          "AHC_BROKE",
          "pipeline",
          "pairwise",
          "fullmesh");

  private static final String TUNER = "tuner";

  /**
   * Short calls get this many rounds, since the scheduler disturbs them most and they are cheap.
   */
  private static final int MAX_ROUNDS = 21;

  private static final int MIN_ROUNDS = 3;
  private static final long CASE_NANOS = 4_000_000_000L;
  private static final long WARM_UP_NANOS = 6_000_000_000L;

  /**
   * A batch lasts this long, which is far more than the burst that a traffic shaper allows after a
   * pause.
   */
  private static final double BATCH_NANOS = 12e6;

  private record Contender(
      String name, String ran, Runnable call, double guessNanos, double[] nanos) {}

  private final Communicator world;
  private final Map<String, Communicator> communicators = new LinkedHashMap<>();

  private TunerBenchmark(Communicator world, Layout layout) {
    this.world = world;
    communicators.put(TUNER, Objects.requireNonNull(world.split(0, 0)));
    add("MCCL_ALGO", "Tree");
    for (String algorithm : ALGORITHMS) {
      add("HCCL_ALGO", "level1:" + algorithm);
      if (layout.serverCount() < layout.ranks()) {
        add("HCCL_ALGO", "level0:null;level1:" + algorithm);
      }
    }
  }

  private void add(String setting, String value) {
    communicators.put(value, Objects.requireNonNull(world.split(0, 0, Map.of(setting, value))));
  }

  public static void main(String[] args) throws IOException, InterruptedException {
    Layout layout = Layout.parse(args[0]);
    int rank = Integer.parseInt(args[1]);
    Path idFile = Path.of(args[2]);
    try (UniqueId id = rank == 0 ? UniqueId.create() : null) {
      if (id != null) {
        IdFile.write(idFile, id.encode());
      }
      String encoded = IdFile.await(idFile, Duration.ofMinutes(1));
      try (var world =
          Communicator.join(encoded, rank, layout.ranks(), PerfCommand.placeIn(layout, rank))) {
        TunerBenchmark benchmark = new TunerBenchmark(world, layout);
        List<Workload> workloads =
            Stream.of(args[3].toUpperCase(Locale.ROOT).split(",", -1))
                .map(Workload::valueOf)
                .toList();
        benchmark.warmUp(workloads);
        for (Workload workload : workloads) {
          for (String bytes : args[4].split(",", -1)) {
            benchmark.compare(workload, Long.parseLong(bytes));
          }
        }
      }
    }
  }

  private void warmUp(List<Workload> workloads) {
    long start = System.nanoTime();
    try (Buffer in = floats(1 << 20);
        Buffer out = floats(1 << 20)) {
      for (int turn = 0; slowest((double) (System.nanoTime() - start)) < WARM_UP_NANOS; turn++) {
        for (Workload workload : workloads) {
          for (Communicator comm : communicators.values()) {
            boolean large = turn % 8 == 0;
            nanosPerCall(bind(workload, comm, in, out, large ? 1 << 17 : 1 << 10), large ? 1 : 10);
          }
        }
      }
    }
  }

  private void compare(Workload workload, long bytes) {
    try (Buffer in = floats(bytes);
        Buffer out = floats(bytes)) {
      List<Contender> contenders = new ArrayList<>();
      Set<String> seen = new HashSet<>();
      communicators.forEach(
          (name, comm) -> {
            Runnable call = bind(workload, comm, in, out, bytes);
            double first = nanosPerCall(call, 1);
            String ran = String.join("/", comm.lastAlgorithms());
            // A forced algorithm that fell back to another one would only repeat that contender.
            if (name.equals(TUNER) || seen.add(ran)) {
              double nanos = first < BATCH_NANOS / 4 ? nanosPerCall(call, 4) : first;

              contenders.add(new Contender(name, ran, call, nanos, new double[MAX_ROUNDS]));
            }
          });
      // All contenders get the same number of calls, since a batch has a fixed cost at each end.
      double quickest = contenders.stream().mapToDouble(Contender::guessNanos).min().orElseThrow();
      int calls = (int) Math.ceil(BATCH_NANOS / quickest);
      int rounds = 0;
      long start = System.nanoTime();
      do {
        List<Contender> order = new ArrayList<>(contenders);
        Collections.shuffle(order, new Random(rounds));
        for (Contender contender : order) {
          contender.nanos()[rounds] = nanosPerCall(contender.call(), calls);
        }
      } while (++rounds < MIN_ROUNDS
          || (rounds < MAX_ROUNDS && slowest((double) (System.nanoTime() - start)) < CASE_NANOS));
      for (Contender contender : world.rank() == 0 ? contenders : List.<Contender>of()) {
        Arrays.sort(contender.nanos(), 0, rounds);
        System.out.printf(
            Locale.ROOT,
            "%s %d %s %s %.1f%n",
            workload,
            bytes,
            contender.name(),
            contender.ran(),
            contender.nanos()[rounds / 2] / 1e3);
      }
    }
  }

  private static Buffer floats(long bytes) {
    return Buffer.allocate(ElementType.FLOAT32, bytes / Float.BYTES);
  }

  private static Runnable bind(
      Workload workload, Communicator comm, Buffer in, Buffer out, long bytes) {
    long count = bytes / Float.BYTES / workload.parts(comm.size());
    return workload.bind(
        comm,
        in.slice(0, count * workload.input.parts(comm.size())),
        out.slice(0, count * workload.output.parts(comm.size())),
        ReduceOp.SUM,
        0);
  }

  /**
   * Returns the slowest rank's time, since a rank that only sends is done before its data arrives.
   */
  private double nanosPerCall(Runnable call, int calls) {

    world.barrier();
    long start = System.nanoTime();
    for (int i = 0; i < calls; i++) {
      call.run();
    }
    return slowest((double) (System.nanoTime() - start) / calls);
  }

  private double slowest(double nanos) {
    double[] value = {nanos};
    world.allReduce(value, ReduceOp.MAX);
    return value[0];
  }
}
