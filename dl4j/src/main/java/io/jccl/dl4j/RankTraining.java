package io.jccl.dl4j;

import io.jccl.Communicator;
import io.jccl.ReduceOp;
import io.jccl.dl4j.internal.data.Columns;
import io.jccl.dl4j.internal.data.Shard;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.SavedNetwork;
import io.jccl.dl4j.internal.sync.Lockstep;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.spark.api.java.function.Function2;
import org.apache.spark.sql.Row;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.nd4j.linalg.factory.Nd4j;

/** What each rank of a {@link Dl4jTrainer} does. Rank 0 returns the trained network's bytes. */
record RankTraining(
    SavedNetwork start,
    List<TrainingListener> listeners,
    Columns columns,
    int epochs,
    int batchSize,
    boolean shuffle)
    implements Function2<Communicator, Iterator<Row>, byte[]>, Serializable {

  @Override
  public byte[] call(Communicator communicator, Iterator<Row> rows) {
    try {
      Network network = start.restore();
      train(network, new Shard(rows, columns, network, batchSize), communicator);
      return communicator.rank() == 0 ? SavedNetwork.of(network).bytes() : new byte[0];
    } finally {
      // Workspaces belong to the thread, which Spark keeps for other tasks.
      Nd4j.getWorkspaceManager().destroyAllWorkspacesForCurrentThread();
    }
  }

  private void train(Network network, Shard shard, Communicator communicator) {
    int[] steps = {shard.batchCount()};
    communicator.allReduce(steps, ReduceOp.MAX);
    if (steps[0] == 0) {
      throw new IllegalArgumentException("The DataFrame is empty: there is nothing to train on");
    }
    if (communicator.rank() == 0) {
      network.model().setListeners(listeners);
    }
    var lockstep = new Lockstep(network, communicator);
    var meter = new ProgressMeter(communicator, lockstep, epochs, steps[0]);
    network.model().addListeners(meter);
    for (int epoch = 0; epoch < epochs; epoch++) {
      SplittableRandom seeds = seeds(network, communicator);
      Nd4j.getRandom().setSeed(seeds.nextLong());
      network.fit(shuffle ? shard.shuffledBatches(seeds.nextLong()) : shard.batches());
      lockstep.verifyReplicas();
      meter.endEpoch();
    }
  }

  /** Differs by rank, so that dropout does; and two fits of one epoch equal one fit of two. */
  private static SplittableRandom seeds(Network network, Communicator communicator) {
    long base = new SplittableRandom(network.model().conf().getSeed()).nextLong();
    return new SplittableRandom(
        base + (long) network.epochCount() * communicator.size() + communicator.rank());
  }
}
