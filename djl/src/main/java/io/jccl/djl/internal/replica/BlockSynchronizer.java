package io.jccl.djl.internal.replica;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.nn.Block;
import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ReduceOp;
import io.jccl.djl.internal.network.BlockFormat;
import io.jccl.djl.internal.network.Libtorch;
import io.jccl.djl.internal.network.NamedTensor;
import io.jccl.djl.internal.network.ScriptBlock;
import io.jccl.djl.internal.network.TensorScope;
import io.jccl.djl.internal.replica.FlatLayout.Slot;
import io.jccl.training.internal.step.ReplicaCheck;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;

/**
 * Keeps the ranks' copies of a Block equal while the user's own loop trains them. It copies the
 * gradients out and back, so the Block never depends on memory that is freed with this object.
 * Every rank must make each call but {@link #close}.
 */
public final class BlockSynchronizer implements AutoCloseable {
  private final Block block;
  private final Communicator communicator;
  private final List<NamedTensor> tensors;
  private final FlatLayout layout;
  private final Buffer sums;
  private final NDManager manager = Libtorch.newManager();

  /** These are the statistics' values after the last exchange, in the order of their slots. */
  private final List<NDArray> agreed;

  /** Gives the Block all of rank 0's values, and gradients of zero. */
  public BlockSynchronizer(Block block, Communicator communicator) {
    this.block = block;
    this.communicator = communicator;
    BlockFormat.requireNoModuleLoadedByDjl(block);
    if (!block.getParameters().values().stream().allMatch(each -> each.isInitialized())) {
      throw new IllegalArgumentException("Initialize the Block first, as with Trainer.initialize");
    }
    tensors = NamedTensor.allOf(block);
    long signature = tensors.stream().map(NamedTensor::signature).toList().hashCode();
    int[] others = ranksThatDiffer(new long[] {signature});
    if (others.length > 0) {
      throw new IllegalArgumentException(
          "The Blocks on ranks %s differ from rank 0's in their shapes, or in what is frozen"
              .formatted(Arrays.toString(others)));
    }
    layout = FlatLayout.of(tensors, NamedTensor.typeOf(block));
    tensors.forEach(tensor -> takeFromRankZero(tensor.array()));
    layout.trained().forEach(slot -> Libtorch.defineGradient(slot.array()));
    agreed = layout.statistics().stream().map(this::copyOf).toList();
    sums = layout.allocate();
  }

  private NDArray copyOf(Slot slot) {
    NDArray copy = manager.zeros(slot.array().getShape(), layout.dataType());
    Libtorch.copy(slot.array(), copy);
    return copy;
  }

  private int[] ranksThatDiffer(long[] own) {
    return ReplicaCheck.differFromFirst(ReplicaCheck.gather(own, communicator));
  }

  private void takeFromRankZero(NDArray array) {
    try (var scope = new TensorScope()) {
      byte[] bytes = array.toByteArray();
      communicator.broadcast(Buffer.of(bytes), 0);
      ByteBuffer values = ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder());
      Libtorch.copy(scope.manager().create(values, array.getShape(), array.getDataType()), array);
    }
  }

  /** Replaces gradients and statistics with their means by rows, and returns all ranks' rows. */
  public long average(int rows) {
    long[] total = {rows};
    communicator.allReduce(Buffer.of(total), ReduceOp.SUM);
    if (total[0] == 0) {
      return 0;
    }
    List<Slot> statistics = layout.statistics();
    try (var scope = new TensorScope()) {
      double fractionOfRows = (double) rows / total[0];
      for (Slot slot : layout.trained()) {
        contribute(slot, slot.array().getGradient(), fractionOfRows, scope);
      }
      // The mean is taken of the changes, so a buffer that never changes keeps its bits.
      for (int i = 0; i < statistics.size(); i++) {
        contribute(
            statistics.get(i), agreed.get(i).sub(statistics.get(i).array()), fractionOfRows, scope);
      }
      communicator.allReduce(sums, ReduceOp.SUM);
      for (Slot slot : layout.trained()) {
        Libtorch.copy(layout.view(slot, sums, scope.manager()), slot.array().getGradient());
      }
      for (int i = 0; i < statistics.size(); i++) {
        Slot slot = statistics.get(i);
        Libtorch.copy(agreed.get(i).subi(layout.view(slot, sums, scope.manager())), slot.array());
      }
    }
    return total[0];
  }

  /** A rank without rows adds zeros, even if its stale values are not finite. */
  private void contribute(Slot slot, NDArray values, double fractionOfRows, TensorScope scope) {
    NDArray part = layout.view(slot, sums, scope.manager());
    Libtorch.copy(fractionOfRows == 0 ? part.zerosLike() : values, part);
    part.muli(fractionOfRows);
  }

  /** Throws IllegalStateException on every rank, unless all tensors are equal on all ranks. */
  public void verify() {
    int[] drifted = ranksThatDiffer(tensors.stream().mapToLong(NamedTensor::checksum).toArray());
    if (drifted.length > 0) {
      throw new IllegalStateException(
          ("The replicas on ranks %s differ from rank 0's in parameters or buffers. All ranks must"
                  + " use the same optimizer, and take a step after each average that had rows.")
              .formatted(Arrays.toString(drifted)));
    }
    ScriptBlock.requireBuffersInPlace(block);
  }

  @Override
  public void close() {
    manager.close();
    sums.close();
  }
}
