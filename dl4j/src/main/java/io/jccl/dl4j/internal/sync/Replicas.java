package io.jccl.dl4j.internal.sync;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.dl4j.internal.network.Network;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.concurrency.AffinityManager.Location;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Makes the ranks' networks equal, and checks that they still are. Every call is collective. */
final class Replicas {
  private static final int CHUNK_BYTES = 1 << 16;

  private Replicas() {}

  /** Gives every rank the weights, the updater state and the counts of rank 0. */
  static void equalise(Network network, Communicator communicator) {
    List<INDArray> arrays = arraysOf(network, network.updaterState());
    INDArray weights = arrays.get(0);
    long stateLength = arrays.stream().skip(1).mapToLong(INDArray::length).sum();
    long[] shape = {weights.length(), stateLength, HostArrays.typeOf(weights.dataType()).ordinal()};
    long[][] shapes = gather(shape, communicator);
    for (int rank : differFromFirst(shapes)) {
      throw new IllegalArgumentException(
          "The ranks must build the same network, but rank 0 has %s and rank %d has %s"
              .formatted(describe(shapes[0]), rank, describe(shapes[rank])));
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
    TrainingSettings own = TrainingSettings.of(network);
    int[] others = differFromFirst(gather(new long[] {own.checksum()}, communicator));
    if (others.length == 0) {
      return Optional.empty();
    }
    var first = new TrainingSettings(communicator.broadcastObject(own.json(), 0));
    var other = new TrainingSettings(communicator.broadcastObject(own.json(), others[0]));
    return Optional.of(first.differenceFrom(other, others[0]));
  }

  /** Compares two 32-bit checksums of different polynomials, which run at the speed of memory. */
  static void verify(Network network, @Nullable INDArray updaterState, Communicator communicator) {
    Checksum first = new CRC32();
    Checksum second = new CRC32C();
    byte[] chunk = new byte[CHUNK_BYTES];
    for (INDArray array : arraysOf(network, updaterState)) {
      Buffer elements = HostArrays.bufferOf(array);
      long bytes = elements.count() * elements.type().bytes();
      for (long done = 0; done < bytes; done += CHUNK_BYTES) {
        int length = (int) Math.min(CHUNK_BYTES, bytes - done);
        Buffer.wrap(elements.address() + done, ElementType.INT8, length)
            .copyTo(Buffer.of(chunk).slice(0, length));
        first.update(chunk, 0, length);
        second.update(chunk, 0, length);
      }
    }
    long[] summary = {first.getValue(), second.getValue(), network.iterationCount()};
    int[] drifted = differFromFirst(gather(summary, communicator));
    if (drifted.length > 0) {
      throw new IllegalStateException(
          ("The replicas on ranks %s differ from rank 0's in weights, updater state or iteration"
                  + " count. All ranks must use the same configuration, and change the network"
                  + " only alike.")
              .formatted(Arrays.toString(drifted)));
    }
  }

  private static List<INDArray> arraysOf(Network network, @Nullable INDArray updaterState) {
    return Stream.concat(Stream.of(network.model().params()), Stream.ofNullable(updaterState))
        .toList();
  }

  /** Every rank's numbers, by rank. */
  static long[][] gather(long[] own, Communicator communicator) {
    long[] all = new long[own.length * communicator.size()];
    communicator.allGather(Buffer.of(own), Buffer.of(all));
    return IntStream.range(0, communicator.size())
        .mapToObj(rank -> Arrays.copyOfRange(all, rank * own.length, (rank + 1) * own.length))
        .toArray(long[][]::new);
  }

  private static int[] differFromFirst(long[][] byRank) {
    return IntStream.range(1, byRank.length)
        .filter(rank -> !Arrays.equals(byRank[0], byRank[rank]))
        .toArray();
  }
}
