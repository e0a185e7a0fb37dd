package io.jccl.tools.campaign;

import com.google.gson.Gson;
import io.jccl.internal.launch.ThreadCluster;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Scanner;

/**
 * A process that is some ranks of job after job. Its orders are lines: {@code start SEED PROCESS
 * ID} or the same with {@code elastic}, {@code strike}, {@code finish}, and {@code reset} once its
 * ranks have ended.
 */
public final class Worker {
  private static final Gson JSON = new Gson();

  /** The thread of one rank. */
  interface Job {
    void start();

    void strikeFromOutside();

    void finish();
  }

  private Worker() {}

  static void tell(WorkerEvent event) {
    System.out.println(JSON.toJson(event));
  }

  public static void main(String[] arguments) throws InterruptedException {
    warmUp();
    Leftovers leftovers = new Leftovers();
    List<Job> ranks = new ArrayList<>();
    tell(WorkerEvent.of(WorkerEvent.Type.IDLE, -1, ""));
    for (Scanner orders = new Scanner(System.in); orders.hasNext(); ) {
      switch (orders.next()) {
        case "start" -> {
          Round round = Round.of(orders.nextLong());
          int process = orders.nextInt();
          String id = orders.next();
          round.ranksOf(process).forEach(rank -> ranks.add(new WorkerRank(round, rank, id)));
          ranks.forEach(Job::start);
        }
        case "elastic" -> {
          ranks.add(
              new ElasticWorkerRank(
                  ElasticRound.of(orders.nextLong()), orders.nextInt(), orders.next()));
          ranks.forEach(Job::start);
        }
        case "strike" -> ranks.forEach(Job::strikeFromOutside);
        case "finish" -> ranks.forEach(Job::finish);
        default -> {
          ranks.clear();
          tell(WorkerEvent.of(WorkerEvent.Type.IDLE, -1, String.join(", ", leftovers.await())));
        }
      }
    }
  }

  /** Loads classes and keys, which would otherwise hold up the first heartbeats. */
  private static void warmUp() throws InterruptedException {
    var options =
        Map.of(
            "MCCL_SOCKET_IFNAME", "=lo",
            "HCCL_DETERMINISTIC", "true",
            "JCCL_TLS", "1",
            "MCCL_P2P_DISABLE", "1",
            "MCCL_SHM_DISABLE", "1");
    new ThreadCluster<>(ThreadCluster.noInputs(2), options)
        .runUnwrapped(
            (rank, none) -> {
              rank.communicator().barrier();
              return null;
            });
    // This lets the last sockets close, so that the search for leaks does not expect them.
    Thread.sleep(20);
  }
}
