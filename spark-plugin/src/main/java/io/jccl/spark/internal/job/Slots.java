package io.jccl.spark.internal.job;

import io.jccl.internal.settings.SettingsTable;
import io.jccl.spark.internal.driver.ExecutorTracker;
import io.jccl.spark.internal.driver.ExecutorTracker.Executor;
import io.jccl.spark.internal.driver.ExecutorTracker.Lost;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.apache.spark.ExecutorAllocationClient;
import org.apache.spark.SparkContext;
import org.apache.spark.resource.ResourceInformation;
import org.apache.spark.resource.ResourceProfile;
import org.slf4j.LoggerFactory;

/** Counts the cluster's task slots, busy or free, for the tasks of one resource profile. */
final class Slots {
  private static final String CPUS = "cpus";
  private static final int UNLIMITED = Integer.MAX_VALUE;

  /** YARN and Kubernetes start this many executors unless they are told a number. */
  private static final int DEFAULT_INSTANCES = 2;

  private record Limit(int slots, String fix) {}

  private final SparkContext spark;
  private final ExecutorTracker executors;
  private final ResourceProfile profile;
  private final Predicate<String> isTurnedAway;
  private final ClusterManager manager;
  private final double cpusPerTask;
  private final Map<String, Double> devicesPerTask = new TreeMap<>();

  /** {@code isTurnedAway} picks, by their ids, the executors that the job must not use. */
  Slots(
      SparkContext spark,
      ExecutorTracker executors,
      ResourceProfile profile,
      Predicate<String> isTurnedAway) {
    this.isTurnedAway = isTurnedAway;
    this.spark = spark;
    this.executors = executors;
    this.profile = profile;
    this.manager = ClusterManager.of(spark);
    profile.taskResourcesJMap().forEach((name, asked) -> devicesPerTask.put(name, asked.amount()));
    Double cpus = devicesPerTask.remove(CPUS);
    cpusPerTask = cpus == null ? spark.getConf().getDouble("spark.task.cpus", 1) : cpus;
  }

  /**
   * Counts the slots on which Spark would run a task. Spark's own count is too high in two cases:
   * it includes excluded executors, and in 3.5 it applies a fraction of a GPU twice.
   */
  int usable() {
    if (!profile.taskResourcesJMap().containsKey(CPUS) && !spark.isLocal()) {
      // Spark's count throws for a profile that leaves a task's cores to spark.task.cpus.
      return slotsOn(open());
    }
    int counted = spark.maxNumConcurrentTasks(profile);
    boolean mayBeTooHigh =
        !executors.excluded().isEmpty()
            || executors.included().stream().map(Executor::id).anyMatch(isTurnedAway)
            || devicesPerTask.values().stream().anyMatch(amount -> amount < 1);
    return mayBeTooHigh && !spark.isLocal() ? Math.min(counted, slotsOn(open())) : counted;
  }

  /** Counts those of the {@link #usable} slots whose executors have finished starting. */
  int ready() {
    return (int) executors.loadedOf(usable());
  }

  /** Returns the executors on which Spark would run a task, and on which the job may. */
  List<Executor> open() {
    return executors.included().stream()
        .filter(executor -> canRunTasks(executor) && !isTurnedAway.test(executor.id()))
        .filter(
            executor ->
                !(spark.schedulerBackend() instanceof ExecutorAllocationClient backend)
                    || backend.isExecutorActive(executor.id()))
        .toList();
  }

  /**
   * Counts the slots that there will be once these lost executors are replaced. An executor that
   * Spark is still removing counts too, since it will be replaced as well.
   */
  int onceReplaced(List<Lost> lost) {
    return slotsOn(executors.included()) + slotsOn(lost.stream().map(Lost::info).toList());
  }

  /** Returns the most slots that the application can ever get, and the way to get more. */
  private Limit limit() {
    if (spark.isLocal()) {
      return new Limit(usable(), "use --master local[N] with a larger N.");
    }
    // Only the standalone cluster manager obeys spark.cores.max.
    int cores = isStandalone() ? spark.conf().getInt("spark.cores.max", UNLIMITED) : UNLIMITED;
    var byCores =
        new Limit(
            cores == UNLIMITED ? UNLIMITED : (int) (cores / cpusPerTask), "raise spark.cores.max.");
    int most = DynamicAllocation.maxExecutors(spark);
    var byExecutors =
        new Limit(
            slotsOnceThereAre(most),
            "raise %s, which is %d.".formatted(DynamicAllocation.MAX_EXECUTORS, most));
    return byExecutors.slots < byCores.slots ? byExecutors : byCores;
  }

  /**
   * Counts the slots of this many executors, or returns {@link #UNLIMITED} if that is not known.
   * Without {@code spark.executor.cores}, a standalone executor's size shows only as it starts.
   */
  private int slotsOnceThereAre(int executorCount) {
    if (executorCount == UNLIMITED) {
      return UNLIMITED;
    }
    List<Executor> present = executors.included().stream().filter(this::canRunTasks).toList();
    if (present.size() >= executorCount) {
      return slotsOn(present);
    }
    long each = profile.maxTasksPerExecutor(spark.conf());
    return profile.isCoresLimitKnown()
        ? (int) Math.min(each * executorCount, UNLIMITED)
        : UNLIMITED;
  }

  /** Returns why so many ranks can never run at once, if the application's settings say so. */
  Optional<String> obstacleTo(int ranks, JobKind kind) {
    return obstacleTo(ranks, kind, limit());
  }

  /**
   * Returns why so many ranks can never run at once, if YARN's nodes or the queue are too small.
   * This asks the ResourceManager, which may take some seconds.
   */
  Optional<String> obstacleOnYarnTo(int ranks, JobKind kind) {
    return new YarnQuery(spark, spark.applicationId(), profile)
        .ask()
        .flatMap(capacity -> obstacleTo(ranks, kind, limitOf(capacity)));
  }

  private Limit limitOf(YarnCapacity capacity) {
    int slots = slotsOnceThereAre((int) Math.min(capacity.mostExecutors(), UNLIMITED));
    LoggerFactory.getLogger("io.jccl")
        .info("Without other applications, YARN would have room for at most {} task slots", slots);
    return new Limit(
        slots,
        "%s If the cluster adds nodes on demand, raise %s."
            .formatted(capacity.describeLimit(), SettingsTable.SLOT_TIMEOUT.sparkKey()));
  }

  private Optional<String> obstacleTo(int ranks, JobKind kind, Limit limit) {
    return limit.slots < ranks
        ? Optional.of(
            describeShortage(
                ranks, "the application can get at most " + limit.slots, kind, limit.fix))
        : Optional.empty();
  }

  /** Returns the most slots that the application will get without a change of its settings. */
  int expected() {
    int instances =
        isStandalone() || DynamicAllocation.isOn(spark)
            ? UNLIMITED
            : spark.conf().getInt("spark.executor.instances", DEFAULT_INSTANCES);
    return Math.min(limit().slots, slotsOnceThereAre(instances));
  }

  /** Returns whether the cluster manager is {@link ClusterManager#STANDALONE}. */
  boolean isStandalone() {
    return manager == ClusterManager.STANDALONE;
  }

  ResourceProfile profile() {
    return profile;
  }

  ClusterManager manager() {
    return manager;
  }

  /**
   * Says that the slots are too few.
   *
   * @param supply such as {@code the cluster has 4}
   * @param fix the way to get more slots, as the end of a sentence
   */
  String describeShortage(int ranks, String supply, JobKind kind, String fix) {
    return "%d ranks must run at once, but %s task slots (%s). Ask for fewer with %s(...), or %s"
        .formatted(ranks, supply, describeTask(), kind.ranksMethod(), fix);
  }

  /** Counts the executors that cannot run these tasks, as they have another resource profile. */
  int otherExecutors() {
    return (int) executors.included().stream().filter(executor -> !canRunTasks(executor)).count();
  }

  private boolean canRunTasks(Executor executor) {
    return spark.resourceProfileManager().canBeScheduled(profile.id(), executor.profileId());
  }

  private int slotsOn(List<Executor> some) {
    return some.stream().filter(this::canRunTasks).mapToInt(this::slotsOn).sum();
  }

  int slotsOn(Executor executor) {
    int slots = (int) (executor.cores() / cpusPerTask);
    for (Map.Entry<String, Double> asked : devicesPerTask.entrySet()) {
      ResourceInformation held = executor.resources().get(asked.getKey());
      int devices = held == null ? 0 : held.addresses().length;
      double amount = asked.getValue();
      // A task's fraction of a GPU or other resource must come from a single device, so the
      // remainders of several devices do not add up to a slot.
      slots = Math.min(slots, amount < 1 ? devices * (int) (1 / amount) : (int) (devices / amount));
    }
    return slots;
  }

  /** Says what one task takes, such as {@code spark.task.cpus is 2}. */
  private String describeTask() {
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
