package io.jccl.dl4j.internal.sync;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.dl4j.internal.network.HostArrays;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.training.internal.model.ConfigurationValues;
import io.jccl.training.internal.rows.Hashes;
import io.jccl.training.internal.step.ReplicaCheck;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.nd4j.linalg.api.concurrency.AffinityManager.Location;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Makes the ranks' networks equal, and compares their configurations. Every call is collective. */
final class NetworkCopies {

  /** These fields hold what rank 0 hands out, what DL4J notes as it runs, or how memory is used. */
  private static final Set<String> IGNORED =
      Set.of(
          "seed",
          "iterationCount",
          "epochCount",
          "variables",
          "inputLength",
          "cacheMode",
          "trainingWorkspaceMode",
          "inferenceWorkspaceMode");

  private NetworkCopies() {}

  /**
   * Gives every rank the weights, the updater state and the iteration and epoch counts of rank 0.
   */
  static void equalise(Network network, Communicator communicator) {
    List<INDArray> arrays =
        Stream.concat(
                Stream.of(network.model().params()), Stream.ofNullable(network.updaterState()))
            .toList();
    INDArray weights = arrays.get(0);
    long stateLength = arrays.stream().skip(1).mapToLong(INDArray::length).sum();
    long[] shape = {weights.length(), stateLength, HostArrays.typeOf(weights.dataType()).ordinal()};
    long[][] shapes = ReplicaCheck.gather(shape, communicator);
    int[] others = ReplicaCheck.differFromFirst(shapes);
    if (others.length > 0) {
      throw new IllegalArgumentException(
          "The ranks must build the same network, but rank 0 has %s and rank %d has %s"
              .formatted(describe(shapes[0]), others[0], describe(shapes[others[0]])));
    }
    Optional<String> difference = differenceInConfiguration(network, communicator);
    if (difference.isPresent()) {
      throw new IllegalArgumentException(
          "The ranks must build the same network, but " + difference.get());
    }
    for (INDArray array : arrays) {
      communicator.broadcast(HostArrays.bufferOf(array), 0);
      Nd4j.getAffinityManager().tagLocation(array, Location.HOST);
    }
    int[] counts = {network.iterationCount(), network.epochCount()};
    communicator.broadcast(Buffer.of(counts), 0);
    network.setCounts(counts[0], counts[1]);
  }

  private static String describe(long[] shape) {
    return "%d %s parameters with %d values of updater state"
        .formatted(shape[0], ElementType.values()[(int) shape[2]], shape[1]);
  }

  /** Says on every rank how the first rank that is configured otherwise differs from rank 0. */
  static Optional<String> differenceInConfiguration(Network network, Communicator communicator) {
    String json = configurationOf(network);
    String values = new TreeMap<>(ConfigurationValues.of(json, IGNORED).byPath()).toString();
    long[] checksum = {Hashes.of(ByteBuffer.wrap(values.getBytes(UTF_8)))};
    int[] others = ReplicaCheck.differFromFirst(ReplicaCheck.gather(checksum, communicator));
    if (others.length == 0) {
      return Optional.empty();
    }
    var first = ConfigurationValues.of(communicator.broadcastObject(json, 0), IGNORED);
    var other = ConfigurationValues.of(communicator.broadcastObject(json, others[0]), IGNORED);
    return first
        .firstDifferenceFrom(other)
        .map(
            found ->
                "%s is %s on rank 0 and %s on rank %d"
                    .formatted(found.path(), found.own(), found.other(), others[0]));
  }

  /**
   * A network with a custom layer that has no JSON trains all the same. Its configuration counts as
   * empty, and the comparison of the weights finds ranks that differ.
   */
  private static String configurationOf(Network network) {
    try {
      return network.configuration();
    } catch (RuntimeException hasNoJson) {
      return "{}";
    }
  }
}
