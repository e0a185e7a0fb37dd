package io.jccl.tools.campaign;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * One job and the fault that strikes it, all drawn from a seed.
 *
 * @param processOf each rank's process, numbered from 0
 * @param call the call at which the victim throws or differs, or after which the fault's timer
 *     starts
 * @param inStartUp whether the timer starts when the victim has reached the rendezvous instead
 * @param other the rank at the far end of a cut
 */
record Round(
    long seed,
    Kind kind,
    List<Integer> processOf,
    List<Integer> serverOf,
    Map<String, String> options,
    int victim,
    int other,
    int call,
    boolean inStartUp,
    int delayMicros) {

  static final int HEARTBEAT_MILLIS = 1_000;
  static final int MAX_PROCESSES = 4;

  enum Kind {
    KILL,
    FREEZE,
    /** The victim's own thread throws between calls. */
    EXCEPTION,
    /** Another thread aborts the victim's communicator, or closes it, at any moment. */
    ABORT,
    CLOSE,
    CUT,
    /** Only large packets are lost, so heartbeats still pass. */
    CUT_DATA,
    MISMATCH,
    /** A job must survive full shared memory, and a pause shorter than the heartbeat's timeout. */
    FULL_SHM,
    PAUSE;

    boolean isCut() {
      return this == CUT || this == CUT_DATA;
    }

    boolean isHarmless() {
      return this == FULL_SHM || this == PAUSE;
    }
  }

  private static final List<String> ALGORITHMS =
      List.of("fullmesh", "ring", "NHR", "NHR_V1", "NB", "H-D_R", "pipeline", "pairwise", "AHC");

  static Round of(long seed) {
    var random = new SplittableRandom(seed);
    Kind kind = Kind.values()[Math.floorMod(seed, Kind.values().length)];
    int processes = random.nextInt(2, MAX_PROCESSES + 1);
    List<Integer> processOf = new ArrayList<>(IntStream.range(0, processes).boxed().toList());
    for (int extra = random.nextInt(3); extra > 0; extra--) {
      processOf.add(random.nextInt(processes));
    }
    Collections.shuffle(processOf, new java.util.Random(random.nextLong()));
    boolean oneServer =
        kind == Kind.FULL_SHM || (SeededCall.favoursKernelCopies(seed) && !kind.isCut());
    int servers = oneServer ? 1 : random.nextInt(1, processes + 1);
    int victim = random.nextInt(processOf.size());
    int other = victim;
    while (processOf.get(other).equals(processOf.get(victim))) {
      other = random.nextInt(processOf.size());
    }
    boolean inStartUp =
        List.of(Kind.KILL, Kind.FREEZE, Kind.FULL_SHM, Kind.PAUSE).contains(kind)
            && random.nextInt(3) == 0;
    return new Round(
        seed,
        kind,
        processOf,
        processOf.stream().map(process -> process % servers).toList(),
        options(random, kind, SeededCall.favoursKernelCopies(seed)),
        victim,
        other,
        random.nextInt(random.nextBoolean() ? 3 : 30),
        inStartUp,
        random.nextInt(inStartUp ? 60_000 : 3_000));
  }

  static Map<String, String> options(SplittableRandom random, Kind kind, boolean kernelCopies) {
    Map<String, String> options = new TreeMap<>();
    options.put("JCCL_HEARTBEAT_TIMEOUT", Double.toString(HEARTBEAT_MILLIS / 1e3));
    options.put("MCCL_SOCKET_IFNAME", "=eth0");
    // Most jobs are deterministic, since otherwise a new process measures its links for a second.
    options.put("HCCL_DETERMINISTIC", random.nextInt(8) == 0 ? "false" : "true");
    if (kernelCopies) {
      options.put("JCCL_SHM_KERNEL_COPY", "1");
    }
    if (kind == Kind.CUT_DATA || (kind != Kind.FULL_SHM && random.nextInt(4) == 0)) {
      options.put("MCCL_SHM_DISABLE", "1");
    }
    if (random.nextInt(5) == 0) {
      options.putAll(Map.of("MCCL_SOCKET_NTHREADS", "1", "MCCL_NSOCKS_PERTHREAD", "2"));
    }
    if (random.nextInt(6) == 0) {
      options.put("JCCL_TLS", "1");
    }
    if (random.nextInt(4) == 0) {
      options.put("MCCL_PROTO", random.nextBoolean() ? "LL" : "LL128");
    }
    if (random.nextInt(5) == 0) {
      options.put("MCCL_MIN_NCHANNELS", "2");
    }
    switch (random.nextInt(4)) {
      case 0 -> options.put("MCCL_ALGO", random.nextBoolean() ? "Ring" : "Tree");
      case 1 -> options.put("HCCL_ALGO", "level0:NA;level1:" + pick(random, ALGORITHMS));
      case 2 -> options.put("HCCL_ALGO", "level0:null;level1:" + pick(random, ALGORITHMS));
      default -> {}
    }
    return options;
  }

  private static String pick(SplittableRandom random, List<String> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  int size() {
    return processOf.size();
  }

  int processes() {
    return Collections.max(processOf) + 1;
  }

  List<Integer> ranksOf(int process) {
    return IntStream.range(0, size())
        .filter(rank -> processOf.get(rank) == process)
        .boxed()
        .toList();
  }

  boolean sharesProcess(int rank, int peer) {
    return processOf.get(rank).equals(processOf.get(peer));
  }
}
