package io.jccl.spark.internal.job;

import io.jccl.spark.internal.driver.ExecutorTracker;
import io.jccl.spark.internal.driver.ExecutorTracker.Lost;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;
import org.apache.commons.lang3.Strings;
import org.apache.spark.SparkContext;
import org.apache.spark.resource.ResourceInformation;
import org.apache.spark.resource.ResourceProfile;
import org.apache.spark.scheduler.cluster.ExecutorInfo;

/** Counts the cluster's task slots, busy or free, for the tasks of one resource profile. */
final class Slots {
  private static final String CPUS = "cpus";

  private final SparkContext spark;
  private final ExecutorTracker executors;
  private final ResourceProfile profile;
  private final double cpusPerTask;
  private final Map<String, Double> devicesPerTask = new TreeMap<>();

  Slots(SparkContext spark, ExecutorTracker executors, ResourceProfile profile) {
    this.spark = spark;
    this.executors = executors;
    this.profile = profile;
    profile.taskResourcesJMap().forEach((name, asked) -> devicesPerTask.put(name, asked.amount()));
    Double cpus = devicesPerTask.remove(CPUS);
    cpusPerTask = cpus == null ? spark.getConf().getDouble("spark.task.cpus", 1) : cpus;
  }

  /**
   * Counts the slots on which Spark would run a task. Spark's own count is too high in two cases:
   * it includes excluded executors, and in 3.5 it applies a fraction of a GPU twice.
   */
  int usable() {
    int counted = spark.maxNumConcurrentTasks(profile);
    boolean mayBeTooHigh =
        !executors.excluded().isEmpty()
            || devicesPerTask.values().stream().anyMatch(amount -> amount < 1);
    return mayBeTooHigh && !spark.isLocal()
        ? Math.min(counted, slotsOn(executors.included()))
        : counted;
  }

  /**
   * Counts the slots that there will be once these lost executors are replaced. An executor that
   * Spark is still removing counts too, since it will be replaced as well.
   */
  int onceReplaced(List<Lost> lost) {
    return slotsOn(executors.included()) + slotsOn(lost.stream().map(Lost::info).toList());
  }

  /**
   * Counts the slots that {@code spark.cores.max} allows. Only Spark's standalone cluster manager
   * obeys that key.
   */
  int allowed() {
    boolean standalone = Strings.CS.startsWithAny(spark.master(), "spark://", "local-cluster");
    int unlimited = Integer.MAX_VALUE;
    int cores = standalone ? spark.getConf().getInt("spark.cores.max", unlimited) : unlimited;
    return (int) (cores / cpusPerTask);
  }

  private int slotsOn(List<ExecutorInfo> some) {
    return some.stream().mapToInt(this::slotsOn).sum();
  }

  private int slotsOn(ExecutorInfo executor) {
    int slots = (int) (executor.totalCores() / cpusPerTask);
    for (Map.Entry<String, Double> asked : devicesPerTask.entrySet()) {
      scala.Option<ResourceInformation> held = executor.resourcesInfo().get(asked.getKey());
      int devices = held.isEmpty() ? 0 : held.get().addresses().length;
      double amount = asked.getValue();
      // A task's fraction of a GPU or other resource must come from a single device, so the
      // remainders of several devices do not add up to a slot.
      slots = Math.min(slots, amount < 1 ? devices * (int) (1 / amount) : (int) (devices / amount));
    }
    return slots;
  }

  /** Says what one task takes, such as {@code spark.task.cpus is 2}. */
  String describeTask() {
    boolean isDefault = Profiles.isDefault(profile);
    var text = new StringJoiner(", and ", isDefault ? "" : "in the input's resource profile, ", "");
    text.add((isDefault ? "spark.task.cpus" : CPUS) + " is " + plain(cpusPerTask));
    devicesPerTask.forEach(
        (name, amount) ->
            text.add(
                (isDefault ? "spark.task.resource." + name + ".amount" : name)
                    + " is "
                    + plain(amount)));
    return text.toString();
  }

  private static String plain(double amount) {
    return BigDecimal.valueOf(amount).stripTrailingZeros().toPlainString();
  }
}
