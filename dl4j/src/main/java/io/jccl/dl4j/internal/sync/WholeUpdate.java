package io.jccl.dl4j.internal.sync;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ReduceOp;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.StateArray;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Every rank gets the whole sum, and runs DL4J's own updater on it. */
final class WholeUpdate implements Update {
  private final Network network;
  private final Communicator communicator;
  private final int buckets;
  private final GradientView view;

  WholeUpdate(Network network, Communicator communicator, int buckets) {
    this.network = network;
    this.communicator = communicator;
    this.buckets = buckets;
    view = new GradientView(network.updater());
  }

  @Override
  public void reduce(Bucket bucket, Buffer values) {
    communicator.allReduce(values, ReduceOp.SUM);
  }

  @Override
  public void apply(int rows, IntConsumer arrive) {
    IntStream.range(0, buckets).forEach(arrive);
    view.scaleStatistics(1.0 / rows);
    network.descend(view.gradient(), rows);
  }

  @Override
  public @Nullable INDArray replicatedState() {
    return network.updaterState();
  }

  @Override
  public StateArray state() {
    return DistributedArray.replicated(network.updaterState(), communicator);
  }
}
