package io.jccl.training.internal.step;

import static java.util.Objects.requireNonNull;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ReduceOp;
import io.jccl.training.internal.model.CoreCounts;
import io.jccl.training.internal.model.Replica;
import io.jccl.training.internal.model.Replica.GradientSum;
import io.jccl.training.internal.rows.Batch;
import io.jccl.training.internal.rows.RowFormat;
import io.jccl.training.internal.step.DistributedArray.Slice;
import io.jccl.training.internal.step.Stopwatch.Activity;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A rank's part in each step of a fit: {@link #add} any number of batches, {@link #exchange} the
 * gradients, and {@link #apply} them if they are finite. A bucket is a run of layers whose
 * gradients are reduced in one collective call.
 *
 * <p>The <i>tally</i> is a small all-reduce of the rows, the loss and the ranks' flags. With or
 * without overlap, every rank makes the same calls: each bucket but the last, the tally, and the
 * last bucket. The tally says whether the step is to be applied, so the update can begin before the
 * last bucket has arrived. The used rows of sparse tables follow, unless the step is skipped.
 */
public final class TrainingStep implements AutoCloseable {
  private static final int ROWS = 0;
  private static final int LOSS = 1;
  private static final int NON_FINITE = 2;
  private static final int REQUEST = 3;

  /**
   * What all ranks know after an exchange.
   *
   * @param loss the loss of the rows of all ranks, taken as one batch
   * @param nonFinite the ranks whose loss or gradient is not finite; with any, the step must not be
   *     applied
   * @param request the sum of what the ranks gave to {@link #exchange}
   */
  public record StepResult(int rows, double loss, List<Integer> nonFinite, int request) {}

  /** A batch, and the seed of all that is random in its pass. */
  public record Pass(Batch batch, long seed) {}

  private final Communicator communicator;
  private final boolean overlap;

  /** This frees the step's memory, in the reverse of the order in which it was allocated. */
  private final Deque<Runnable> closers = new ArrayDeque<>();

  private final StepCalls calls;
  private final Replica replica;
  private final Supplier<Replica> newSideReplica;
  private final SideReplicas sides;

  /** These are the buckets without the sparse tables. */
  private final List<Bucket> buckets;

  private final List<SparseGradient> tables;
  private final boolean isFused;
  private final Stopwatch time;
  private final List<GradientSum> sums;
  private final WeightUpdate update;
  private final @Nullable Compression compression;

  /** The ranks sum this array, which is the gradient or its compressed copy. */
  private final Buffer reduced;

  private final long[] callOfBucket;
  private final double[] tally = new double[4];
  private int bucketsAdded;
  private int bucketsSent;
  private int rows;
  private boolean hasBatches;
  private boolean isPaddingBatch;
  private double lossSum;
  private boolean finite = true;

  /**
   * Builds the replica, whose weights are undefined until the caller has filled its {@link #state}.
   * Every rank must call this.
   *
   * @param rowsPerRank the most rows that any rank adds to a step
   */
  public TrainingStep(
      Replica.Factory factory,
      RowFormat format,
      CoreCounts cores,
      GradientExchange exchange,
      long rowsPerRank,
      Communicator communicator,
      Stopwatch time) {
    this.communicator = communicator;
    this.time = time;
    boolean sharded = exchange.sharded() && communicator.size() > 1;
    boolean shared = exchange.sharedMemory() && communicator.size() > 1;
    overlap = exchange.overlaps();
    calls = new StepCalls(communicator, overlap, time);
    try {
      Buffer sharedGradient =
          shared && exchange.compression() == null ? allocateShared(factory) : null;
      replica =
          factory.create(
              format, cores, shared && sharded ? allocateShared(factory) : null, sharedGradient);
      closers.push(replica::close);
      newSideReplica =
          () -> {
            Replica side = factory.create(format, cores, replica.weights(), null);
            side.writeOnlyUsedRows(exchange.sparseTables());
            return side;
          };
      sides = new SideReplicas(factory);
      closers.push(sides::close);
      long minLength = exchange.bucketBytes() / factory.type().bytes();
      List<Bucket> all =
          Bucket.of(
              List.copyOf(replica.parameters()),
              exchange.sparseTables(),
              minLength,
              communicator.size());
      buckets = all.stream().filter(bucket -> !bucket.isSparse()).toList();
      replica.writeOnlyUsedRows(exchange.sparseTables());
      tables =
          exchange.sparseTables().stream()
              .map(table -> new SparseGradient(table, replica))
              .toList();
      tables.forEach(table -> closers.push(table::close));
      sums = buckets.stream().map(Bucket::parameters).map(replica::newGradientSum).toList();
      callOfBucket = new long[buckets.size()];
      sums.forEach(sum -> closers.push(sum::close));
      var updates =
          new WeightUpdates(
              replica, all, tables, cores.granted(), communicator, calls, closers::push);
      isFused = updates.isFused(sharded);
      if (!sharded) {
        update = updates.replicated();
      } else if (sharedGradient == null) {
        update = updates.sharded();
      } else {
        update = updates.shardedInSharedMemory(exchange);
      }
      compression =
          exchange.compression() == null
              ? null
              : new Compression(
                  exchange.compression(), replica.gradient(), rowsPerRank, communicator);
      if (compression != null) {
        closers.push(compression::close);
      }
      reduced = compression == null ? replica.gradient() : compression.compressed();
    } catch (RuntimeException | Error e) {
      closers.forEach(Runnable::run);
      throw e;
    }
  }

  private Buffer allocateShared(Replica.Factory factory) {
    Buffer buffer = communicator.allocate(factory.type(), factory.weightCount());
    closers.push(buffer::close);
    return buffer;
  }

  /** Returns the replica, which must not be used after {@link #close}. */
  public Replica replica() {
    return replica;
  }

  /** Returns the bytes of off-heap memory that hold what peers send to this rank's update. */
  public long scratchBytes() {
    return update.scratchBytes();
  }

  /**
   * Makes room for so many passes in {@link #addTogether}. Call it before the state is filled, and
   * before {@link #normaliseOverRanks}.
   */
  public void allowTogether(int passes) {
    while (replicas() < passes) {
      sides.add(newSideReplica);
    }
  }

  /** Returns how many replicas this rank has, which share one copy of the weights. */
  public int replicas() {
    return 1 + sides.count();
  }

  /**
   * Makes BatchNorm take its statistics from the rows of all ranks. Every rank must call this, and
   * must then add as many batches to a step as any other, if need be as {@linkplain
   * #addPaddingBatch padding batches}.
   */
  public void normaliseOverRanks() {
    // Calls on one communicator keep their order, so under overlap the backward pass would wait at
    // each BatchNorm for the buckets that are under way.
    Communicator own = overlap ? requireNonNull(communicator.split(0, 0)) : communicator;
    if (overlap) {
      closers.push(own::close);
    }
    sides.normaliseTogether();
    replica.normaliseOverRanks(
        sums -> {
          if (isPaddingBatch) {
            Arrays.fill(sums, 0);
          }
          sides.sum(
              sums,
              ofRank -> {
                time.switchTo(Activity.COMMUNICATION);
                own.allReduce(ofRank, ReduceOp.SUM);
              });
          time.switchTo(Activity.COMPUTE);
        });
  }

  /**
   * Adds a batch's gradient to this rank's part of the step.
   *
   * @param last whether this rank adds no later batch to the step
   */
  public void add(Batch batch, long seed, boolean last) {
    add(batch, seed, last, last);
  }

  /**
   * As {@link #add(Batch, long, boolean)}, but under overlap buckets are sent during the backward
   * pass only if {@code sendsEarly}. That must be off while the caller has collective calls left to
   * make before the exchange, since every rank has to make its calls in one order.
   */
  public void add(Batch batch, long seed, boolean last, boolean sendsEarly) {
    recordBatch(replica, batch.rows(), backward(batch, batch.rows(), seed, last, sendsEarly));
  }

  /**
   * Adds several batches whose passes run side by side, each on a replica of its own. They count as
   * one batch for BatchNorm, and each pass goes on from the recurrent state that the pass with its
   * index left in the call before.
   */
  public void addTogether(List<Pass> passes, boolean last, boolean sendsEarly) {
    try {
      passes.stream().skip(1).forEach(pass -> sides.start(pass.batch, pass.seed, replica.counts()));
      int left = passes.size() - 1;
      add(passes.get(0).batch, passes.get(0).seed, last && left == 0, sendsEarly);
      for (SideReplicas.Outcome side : sides.finish()) {
        for (Bucket bucket : buckets) {
          bucket.sliceOf(side.replica().gradient()).copyTo(bucket.sliceOf(replica.gradient()));
        }
        left--;
        bucketsAdded = 0;
        addFrom(0, side.rows(), last && left == 0);
        recordBatch(side.replica(), side.rows(), side.lossTerm());
      }
    } finally {
      sides.abandon();
    }
  }

  /** Counts a batch's rows and loss, and takes its sparse rows from the replica that ran it. */
  private void recordBatch(Replica source, int batchRows, double lossTerm) {
    lossSum += lossTerm;
    rows += batchRows;
    tables.forEach(table -> finite &= table.addBatch(source));
  }

  /**
   * Takes the place of {@link #add} on a rank that has no more rows. The <i>padding batch</i> only
   * leads the replica through the sums of BatchNorm, and counts in neither those nor the gradient.
   */
  public void addPaddingBatch(Batch batch, boolean last) {
    isPaddingBatch = true;
    backward(batch, 0, 1, last, last);
    isPaddingBatch = false;
    tables.forEach(SparseGradient::skipBatch);
  }

  private double backward(Batch batch, int batchRows, long seed, boolean last, boolean sendsEarly) {
    bucketsAdded = 0;
    hasBatches = true;
    double lossTerm =
        replica.backward(
            batch,
            seed,
            overlap && last && sendsEarly ? offset -> sendEarly(offset, batchRows) : null);
    addFrom(0, batchRows, last);
    return lossTerm;
  }

  /** Sends the buckets that are final from this index on. The last bucket must follow the tally. */
  private void sendEarly(long finalFrom, int batchRows) {
    addFrom(finalFrom, batchRows, true);
    sendUpTo(Math.min(bucketsAdded, buckets.size() - 1));
  }

  /**
   * Adds the present batch to the sums of the buckets that begin at or past the offset, once each.
   */
  private void addFrom(long offset, int batchRows, boolean last) {
    while (bucketsAdded < buckets.size() && buckets.get(bucketsAdded).start() >= offset) {
      GradientSum sum = sums.get(bucketsAdded++);
      if (isPaddingBatch) {
        sum.clear();
      }
      sum.addBatch(batchRows, last);
      if (last) {
        finite &= sum.isFinite();
      }
    }
  }

  private void sendUpTo(int count) {
    for (; bucketsSent < count; bucketsSent++) {
      Bucket bucket = buckets.get(bucketsSent);
      if (compression != null) {
        compression.compress(bucket);
      }
      Buffer values = bucket.sliceOf(reduced);
      callOfBucket[bucketsSent] = calls.start(() -> update.reduce(bucket, values));
    }
  }

  /**
   * Starts to sum the ranks' gradients, and returns the tally. Every rank must call this.
   *
   * @param request a number that travels in the tally, so that one rank can ask something of all
   *     with no further call. The other ranks give 0
   */
  public StepResult exchange(int request) {
    if (!hasBatches) {
      sums.forEach(GradientSum::clear);
    }
    finite &= Double.isFinite(lossSum);
    tally[ROWS] = rows;
    tally[LOSS] = lossSum;
    tally[NON_FINITE] = finite ? 0 : 1;
    tally[REQUEST] = request;
    sendUpTo(buckets.size() - 1);
    long tallyCall = calls.start(() -> communicator.allReduce(tally, ReduceOp.SUM));
    sendUpTo(buckets.size());
    calls.await(tallyCall);
    List<Integer> nonFinite = tally[NON_FINITE] == 0 ? List.of() : nonFiniteRanks();
    exchangeTables(nonFinite.isEmpty());
    hasBatches = false;
    bucketsSent = 0;
    rows = 0;
    lossSum = 0;
    finite = true;
    return new StepResult(
        Math.toIntExact((long) tally[ROWS]),
        replica.lossOf(tally[LOSS], tally[ROWS]),
        nonFinite,
        (int) tally[REQUEST]);
  }

  private void exchangeTables(boolean isStepApplied) {
    if (tables.isEmpty() || !isStepApplied) {
      tables.forEach(SparseGradient::dropAdded);
      return;
    }
    time.switchTo(Activity.COMMUNICATION);
    tables.forEach(table -> table.exchange(communicator));
    time.switchTo(Activity.COMPUTE);
  }

  private List<Integer> nonFiniteRanks() {
    calls.awaitAll();
    long[][] flags = ReplicaCheck.gather(new long[] {finite ? 0 : 1}, communicator);
    return IntStream.range(0, flags.length).filter(rank -> flags[rank][0] == 1).boxed().toList();
  }

  /** Updates the weights by the gradients of the last exchange. Every rank must call this. */
  public void apply(StepResult result) {
    update.apply(result.rows(), result.loss(), this::awaitBucket);
    tables.forEach(table -> table.endStep(/* anyRow= */ !isFused));
  }

  /**
   * Waits until a bucket's sum is in the gradient. The indices past the buckets are those of the
   * sparse tables, whose sums the exchange has already written.
   */
  private void awaitBucket(int bucket) {
    if (bucket >= buckets.size()) {
      return;
    }
    calls.await(callOfBucket[bucket]);
    if (compression != null) {
      compression.expand(buckets.get(bucket));
    }
  }

  /** Throws unless the replicas are identical. Every rank must call this. */
  public void verifyReplicas() {
    ReplicaCheck.verify(
        replica.weights(),
        update.replicatedState(),
        replica.counts().iterationCount(),
        communicator);
  }

  /** Returns the whole state, where it lies on the ranks. */
  public DistributedState state() {
    List<DistributedArray> residuals = new ArrayList<>();
    for (int rank = 0; compression != null && rank < communicator.size(); rank++) {
      residuals.add(
          new DistributedArray(List.of(Slice.of(rank, compression.residual())), communicator));
    }
    return new DistributedState(
        replica.counts(),
        DistributedArray.replicated(replica.weights(), communicator),
        update.state(replica.weights().type()),
        residuals);
  }

  @Override
  public void close() {
    calls.close();
    closers.forEach(Runnable::run);
  }
}
