package io.jccl.training.internal.step;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.training.internal.step.FusedOptimizer.Operands;
import io.jccl.training.internal.step.SharedMemoryUpdate.PeerReplicas;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.stream.LongStream;

/**
 * The messages between a rank of a {@link SharedMemoryUpdate} and the <i>remote</i> ranks, with
 * which it shares no memory. Each remote rank sends it the part of its gradient that this rank
 * updates. The new weights go to only one rank of each other group, which copies them to the rest.
 */
final class RemoteRanks implements AutoCloseable {
  private final Communicator communicator;
  private final int rank;
  private final ElementType type;
  private final List<Bucket> buckets;
  private final long[] gradients;
  private final long[] weights;
  private final List<Integer> remote = new ArrayList<>();

  /** These are the addresses of the weights of this rank's group, without its own. */
  private final long[] peersWeights;

  /** This rank sends its new weights to these ranks. */
  private final List<Integer> weightTargets = new ArrayList<>();

  /** This rank receives the new weights of these ranks, for its whole group. */
  private final List<Integer> weightSources = new ArrayList<>();

  /** This holds, for each bucket in turn, this rank's part of each remote rank's gradient. */
  private final Buffer scratch;

  private final IdentityHashMap<Bucket, Long> scratchStarts = new IdentityHashMap<>();

  RemoteRanks(PeerReplicas all, ElementType type, List<Bucket> buckets, Communicator communicator) {
    this.communicator = communicator;
    this.type = type;
    this.buckets = buckets;
    rank = communicator.rank();
    gradients = all.gradients().addresses();
    weights = all.weights().addresses();
    peersWeights = LongStream.of(weights).filter(at -> at != 0 && at != weights[rank]).toArray();
    List<List<Integer>> groups = all.weights().groups();
    List<Integer> own =
        groups.stream().filter(group -> group.contains(rank)).findAny().orElseThrow();
    for (List<Integer> group : groups) {
      if (!group.equals(own)) {
        remote.addAll(group);
        weightTargets.add(receiverOf(rank, own, group));
        group.stream()
            .filter(each -> receiverOf(each, group, own) == rank)
            .forEach(weightSources::add);
      }
    }
    long length = 0;
    for (Bucket bucket : buckets) {
      scratchStarts.put(bucket, length);
      length += remote.size() * bucket.counts()[rank];
    }
    scratch = Buffer.allocate(type, length);
  }

  /** Returns the rank of the group {@code to} that gets the sender's weights. */
  private static int receiverOf(int sender, List<Integer> from, List<Integer> to) {
    return to.get(from.indexOf(sender) % to.size());
  }

  /** Returns the arrays of this rank's update, with each bucket as one group of ranges. */
  Operands operands() {
    long[] ownFirst =
        LongStream.concat(LongStream.of(weights[rank]), LongStream.of(peersWeights)).toArray();
    return new Operands(
        type,
        group -> gradientsOf(buckets.get(group)),
        gradients[rank],
        ownFirst,
        group -> buckets.get(group).isSparse() ? 1 : ownFirst.length);
  }

  /**
   * The kernels add a weight's index to each address. So a remote rank's address is where its whole
   * gradient would begin, if the part that it has sent lay within it.
   */
  private long[] gradientsOf(Bucket bucket) {
    if (bucket.isSparse()) {
      return new long[] {gradients[rank]};
    }
    long[] addresses = gradients.clone();
    long firstIndex = bucket.start() + bucket.offsets()[rank];
    for (int i = 0; i < remote.size(); i++) {
      addresses[remote.get(i)] = receivedPart(bucket, i).address() - firstIndex * type.bytes();
    }
    return addresses;
  }

  private Buffer receivedPart(Bucket bucket, int remoteIndex) {
    long count = bucket.counts()[rank];
    return scratch.slice(scratchStarts.getOrDefault(bucket, 0L) + remoteIndex * count, count);
  }

  /**
   * Sends each remote rank its part of {@code values}, which is this rank's gradient of the bucket,
   * and receives this rank's part of theirs.
   */
  void exchangeGradients(Bucket bucket, Buffer values) {
    if (remote.isEmpty()) {
      return;
    }
    communicator.group(
        () -> {
          for (int i = 0; i < remote.size(); i++) {
            int peer = remote.get(i);
            communicator.send(values.slice(bucket.offsets()[peer], bucket.counts()[peer]), peer);
            communicator.receive(receivedPart(bucket, i), peer);
          }
        });
  }

  void exchangeWeights(Bucket bucket) {
    if (remote.isEmpty() || bucket.isSparse()) {
      return;
    }
    communicator.group(
        () -> {
          weightTargets.forEach(
              peer -> communicator.send(partOf(rank, bucket, weights[rank]), peer));
          weightSources.forEach(
              peer -> communicator.receive(partOf(peer, bucket, weights[rank]), peer));
        });
  }

  /**
   * Copies the weights that this rank has received for its group into the other replicas of that
   * group. The bucket's {@link #exchangeWeights} must have ended.
   */
  void copyReceivedWeightsToPeers(Bucket bucket) {
    for (int source : weightSources) {
      for (long peer : peersWeights) {
        partOf(source, bucket, weights[rank]).copyTo(partOf(source, bucket, peer));
      }
    }
  }

  /** Returns the part of a bucket that the owner updates, in the flat array at the address. */
  private Buffer partOf(int owner, Bucket bucket, long address) {
    long start = bucket.start() + bucket.offsets()[owner];
    return Buffer.wrap(address + start * type.bytes(), type, bucket.counts()[owner]);
  }

  long scratchBytes() {
    return scratch.count() * type.bytes();
  }

  @Override
  public void close() {
    scratch.close();
  }
}
