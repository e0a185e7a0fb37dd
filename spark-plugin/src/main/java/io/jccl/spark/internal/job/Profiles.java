package io.jccl.spark.internal.job;

import java.util.ArrayList;
import java.util.List;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.RDD;
import org.apache.spark.resource.ResourceProfile;
import org.apache.spark.scheduler.DAGScheduler;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.execution.ExternalRDD;
import org.apache.spark.sql.execution.LogicalRDD;
import scala.runtime.BoxedUnit;

/** Finds the resource profile, and so the cores and GPUs, that an input asks for its tasks. */
final class Profiles {
  private Profiles() {}

  /** Returns the shuffled rows, with the profile that Spark would drop at the shuffle. */
  static <T> JavaRDD<T> keep(JavaRDD<?> before, JavaRDD<T> shuffled) {
    ResourceProfile profile = of(before.rdd());
    return isDefault(profile) ? shuffled : shuffled.withResources(profile);
  }

  /** Whether the data comes from an RDD that has a profile. This runs no part of the query. */
  static boolean mayBeSetFor(Dataset<?> data) {
    List<RDD<?>> sources = new ArrayList<>();
    data.queryExecution()
        .analyzed()
        .foreach(
            node -> {
              if (node instanceof LogicalRDD rows) {
                sources.add(rows.rdd());
              } else if (node instanceof ExternalRDD<?> objects) {
                sources.add(objects.rdd());
              }
              return BoxedUnit.UNIT;
            });
    return sources.stream().anyMatch(source -> !isDefault(of(source)));
  }

  /**
   * Returns the profile of the stage that computes these rows, as Spark's scheduler will choose it.
   */
  static ResourceProfile of(RDD<?> rows) {
    DAGScheduler scheduler = rows.context().dagScheduler();
    return scheduler.mergeResourceProfilesForStage(
        scheduler.getShuffleDependenciesAndResourceProfiles(rows)._2());
  }

  static ResourceProfile defaultOf(SparkContext spark) {
    return spark.resourceProfileManager().defaultResourceProfile();
  }

  static boolean isDefault(ResourceProfile profile) {
    return profile.id() == ResourceProfile.DEFAULT_RESOURCE_PROFILE_ID();
  }
}
