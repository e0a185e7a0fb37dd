package io.jccl.ray.internal;

import io.jccl.internal.launch.Cluster;
import io.jccl.internal.launch.Driver;
import io.jccl.internal.launch.RankBody;
import io.jccl.internal.settings.SettingsTable;
import io.ray.api.PlacementGroups;
import io.ray.api.options.PlacementGroupCreationOptions;
import io.ray.api.placementgroup.PlacementGroup;
import io.ray.api.placementgroup.PlacementStrategy;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/**
 * Runs each rank in an actor of one placement group. Ray reserves a group whole or not at all, so
 * two jobs never deadlock with half of their ranks each.
 *
 * @param inputs each rank's input, which must be serializable
 */
public record RayCluster<T>(List<? extends List<T>> inputs, ActorPlan plan) implements Cluster<T> {
  @Override
  public <R> List<R> run(RankBody<T, R> body, Driver driver) {
    long limitNanos = plan.settings().get(SettingsTable.CONNECT_TIMEOUT).toNanos();
    PlacementGroup group =
        PlacementGroups.createPlacementGroup(
            new PlacementGroupCreationOptions.Builder()
                .setBundles(Collections.nCopies(inputs.size(), Map.of("CPU", (double) plan.cpus())))
                // The ranks are packed on few nodes, since those of one node share memory.
                .setStrategy(PlacementStrategy.PACK)
                .build());
    try (var actors = new Actors(plan)) {
      for (int rank = 0; rank < inputs.size(); rank++) {
        int bundle = rank;
        actors.start(
            workOf(body, inputs.get(rank), rank, inputs.size(), plan),
            creator -> creator.setPlacementGroup(group, bundle));
      }
      return new RayJob<R>(actors, plan, driver).run(limitNanos);
    } finally {
      PlacementGroups.removePlacementGroup(group.getId());
    }
  }

  /** This is static, so that an actor gets only its own rows. */
  private static <T, R> RankActor.Work workOf(
      RankBody<T, R> body, List<T> rows, int rank, int size, ActorPlan plan) {
    return actor ->
        new ActorMessage.Returned(
            new ActorRank(actor, rank, size, plan).run(body, rows.iterator()));
  }
}
