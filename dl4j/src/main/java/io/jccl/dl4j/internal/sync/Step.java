package io.jccl.dl4j.internal.sync;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ReduceOp;
import io.jccl.dl4j.internal.network.Examples;
import io.jccl.dl4j.internal.network.NativeBytes;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.NetworkState;
import io.jccl.dl4j.internal.network.Parameter;
import io.jccl.dl4j.internal.network.Replica;
import io.jccl.dl4j.internal.network.SavedNetwork;
import io.jccl.dl4j.internal.network.Scoring;
import io.jccl.dl4j.internal.network.StateArray;
import io.jccl.dl4j.internal.sync.DistributedArray.Segment;
import io.jccl.dl4j.internal.train.Stopwatch;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * The trainer's step: {@link #add} any number of batches, {@link #exchange}, and {@link #apply} if
 * the gradient is finite. Unlike {@link Lockstep} it runs outside DL4J's {@code fit}, which would
 * update after every batch, whatever the gradient.
 *
 * <p>Every rank makes the same calls, however early: each bucket but the last, a tally, and the
 * last bucket. The tally says whether the step counts, so updating can begin before all has come.
 */
public final class Step implements AutoCloseable {
  private static final int ROWS = 0;
  private static final int LOSS = 1;
  private static final int NON_FINITE = 2;
  private static final int SIGNALS = 3;

  /**
   * What all ranks know after an exchange.
   *
   * @param loss DL4J's score of the rows of all ranks, as one batch
   * @param nonFinite the ranks whose loss or gradient is not finite; if any, the step is void
   * @param signalled whether any rank gave the signal
   */
  public record Outcome(int rows, double loss, List<Integer> nonFinite, boolean signalled) {}

  private final Communicator communicator;
  private final boolean overlap;
  private final StepMemory memory;
  private final Calls calls;
  private final Replica replica;
  private final Network network;
  private final Scoring scoring;
  private final List<Bucket> buckets;
  private final List<LocalSum> sums;
  private final Update update;
  private final @Nullable Compression compression;
  private final Buffer travelling;
  private final long[] callOfBucket;
  private final double[] tally = new double[4];
  private int bucketsAdded;
  private int bucketsSent;
  private int rows;
  private double lossSum;
  private boolean finite = true;

  /**
   * Collective. The replica's weights are undefined until the caller has filled its {@link #state}.
   *
   * @param rowsPerRank those of a full step
   */
  public Step(
      SavedNetwork start,
      Exchange exchange,
      long rowsPerRank,
      Communicator communicator,
      Stopwatch time) {
    this.communicator = communicator;
    boolean alone = communicator.size() == 1;
    boolean sharded = exchange.sharded() && !alone;
    boolean shared = exchange.sharedMemory() && !alone;
    boolean compressed = exchange.compression() != null;
    overlap = exchange.overlaps();
    calls = new Calls(communicator, overlap, time);
    memory = new StepMemory(communicator);
    try {
      replica =
          new Replica(
              start,
              (type, length) -> memory.allocate(type, length, shared && sharded),
              (type, length) -> memory.allocate(type, length, shared && !compressed));
      network = replica.network();
      scoring = new Scoring(network);
      Buffer gradient = memory.bufferOf(replica.gradient());
      long leastLength = exchange.bucketBytes() / gradient.type().bytes();
      buckets = Bucket.of(Parameter.allOf(network), leastLength, communicator.size());
      sums = buckets.stream().map(bucket -> new LocalSum(bucket, replica.gradient())).toList();
      callOfBucket = new long[buckets.size()];
      Buffer weights = memory.bufferOf(network.model().params());
      update =
          sharded
              ? new ShardedUpdate(replica, weights, buckets, communicator, calls)
              : new WholeUpdate(network, communicator, buckets.size());
      compression =
          exchange.compression() == null
              ? null
              : new Compression(exchange.compression(), gradient, rowsPerRank, communicator);
      travelling = compression == null ? gradient : compression.wire();
    } catch (RuntimeException | Error e) {
      memory.close();
      throw e;
    }
  }

  /** It must not be used after {@link #close}, unless the exchange has no shared memory. */
  public Network network() {
    return network;
  }

  /** Adds a batch's gradient to this rank's part of the step. */
  public void add(Examples batch, boolean last) {
    bucketsAdded = 0;
    int batchRows = batch.rows();
    double loss =
        replica.backpropagate(
            batch, overlap && last ? offset -> sendEarly(offset, batchRows) : null);
    network.listeners().forEach(listener -> listener.onGradientCalculation(network.model()));
    addFrom(0, batchRows, last);
    lossSum += scoring.termOf(loss, batchRows);
    rows += batchRows;
  }

  private void sendEarly(long finalFrom, int batchRows) {
    addFrom(finalFrom, batchRows, true);
    sendUpTo(Math.min(bucketsAdded, buckets.size() - 1));
  }

  private void addFrom(long offset, int batchRows, boolean last) {
    while (bucketsAdded < buckets.size() && buckets.get(bucketsAdded).start() >= offset) {
      LocalSum sum = sums.get(bucketsAdded++);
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
      Buffer values = travelling.slice(bucket.start(), bucket.length());
      callOfBucket[bucketsSent] = calls.start(() -> update.reduce(bucket, values));
    }
  }

  /** Collective: has the ranks' gradients summed, and begins the next step. */
  public Outcome exchange(boolean signal) {
    if (rows == 0) {
      sums.forEach(LocalSum::clear);
    }
    finite &= Double.isFinite(lossSum);
    tally[ROWS] = rows;
    tally[LOSS] = lossSum;
    tally[NON_FINITE] = finite ? 0 : 1;
    tally[SIGNALS] = signal ? 1 : 0;
    sendUpTo(buckets.size() - 1);
    long tallying = calls.start(() -> communicator.allReduce(tally, ReduceOp.SUM));
    sendUpTo(buckets.size());
    calls.await(tallying);
    List<Integer> nonFinite = tally[NON_FINITE] == 0 ? List.of() : nonFiniteRanks();
    bucketsSent = 0;
    rows = 0;
    lossSum = 0;
    finite = true;
    return new Outcome(
        Math.toIntExact((long) tally[ROWS]),
        scoring.scoreOf(tally[LOSS], tally[ROWS]),
        nonFinite,
        tally[SIGNALS] > 0);
  }

  private List<Integer> nonFiniteRanks() {
    calls.awaitAll();
    long[][] flags = Replicas.gather(new long[] {finite ? 0 : 1}, communicator);
    return IntStream.range(0, flags.length).filter(rank -> flags[rank][0] == 1).boxed().toList();
  }

  /** Collective: updates the weights by the gradient of the exchange. */
  public void apply(Outcome outcome) {
    network.setScore(outcome.loss());
    update.apply(outcome.rows(), this::arrive);
  }

  private void arrive(int bucket) {
    calls.await(callOfBucket[bucket]);
    if (compression != null) {
      compression.expand(buckets.get(bucket));
    }
  }

  /** Collective. */
  public void verifyReplicas() {
    Replicas.verify(network, update.replicatedState(), communicator);
  }

  /** Whether every weight is finite. A finite gradient can still overflow in the updater. */
  public boolean weightsAreFinite() {
    INDArray weights = network.model().params();
    // The sum is a fast first test, but it also overflows for large weights that are finite.
    return Double.isFinite(HostArrays.sumOfSquares(weights))
        || !(weights.isNaN().any() || weights.isInfinite().any());
  }

  /** The whole state. Writing it is collective, and gives the bytes to rank 0 alone. */
  public NetworkState state() {
    return new NetworkState(
        network,
        DistributedArray.replicated(network.model().params(), communicator),
        update.state());
  }

  /** What each rank has yet to send under compression, which is state too. Else it is empty. */
  public List<StateArray> residuals() {
    if (compression == null) {
      return List.of();
    }
    Buffer own = compression.residual();
    var memory = new NativeBytes(own.address(), own.count() * Float.BYTES);
    return IntStream.range(0, communicator.size())
        .<StateArray>mapToObj(
            rank -> new DistributedArray(List.of(new Segment(rank, memory)), communicator))
        .toList();
  }

  @Override
  public void close() {
    calls.close();
    if (compression != null) {
      compression.close();
    }
    memory.close();
  }
}
