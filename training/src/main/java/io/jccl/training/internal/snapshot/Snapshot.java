package io.jccl.training.internal.snapshot;

import static java.util.Objects.requireNonNull;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.internal.launch.RankContext;
import io.jccl.training.internal.state.ModelState;
import io.jccl.training.internal.state.PieceInputStream;
import io.jccl.training.internal.state.StateArray;
import io.jccl.training.internal.state.StepCounts;
import io.jccl.training.internal.step.DistributedArray;
import io.jccl.training.internal.step.DistributedState;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.Serializable;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.PrimitiveIterator;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * A snapshot of earlier ranks, all of whose pieces lie in the processes of the present ones. Every
 * rank must make each call that finds a snapshot or reads its arrays.
 */
public final class Snapshot {
  /** The arrays of the weights and of the optimizer come first, and any residuals follow. */
  private static final int MODEL_ARRAYS = 2;

  /**
   * What a rank tells the others of one part: its snapshot, that snapshot's number of pieces, and
   * those that the part holds.
   */
  private record Offer(SnapshotId id, int pieces, BitSet held) implements Serializable {}

  /** A part, by the rank that offers it and its index among that rank's offers. */
  private record Holder(int rank, int index, Offer offer) {}

  /** The parts in this process, and what all ranks offer. */
  private record Inventory(
      List<SnapshotPart> own, List<Holder> holders, Communicator communicator) {
    Optional<Snapshot> latest(Predicate<SnapshotId> isWanted) {
      return holders.stream()
          .map(holder -> holder.offer.id)
          .distinct()
          .filter(isWanted.and(this::isWhole))
          .max(SnapshotId.BY_AGE)
          .map(id -> new Snapshot(this, holdersOf(id)));
    }

    private List<Holder> holdersOf(SnapshotId id) {
      return holders.stream().filter(holder -> holder.offer.id.equals(id)).toList();
    }

    private boolean isWhole(SnapshotId id) {
      var found = new BitSet();
      List<Holder> parts = holdersOf(id);
      parts.forEach(holder -> found.or(holder.offer.held));
      return found.cardinality() == parts.get(0).offer.pieces;
    }
  }

  private final Inventory inventory;
  private final Communicator communicator;
  private final List<Holder> holders;
  private final SnapshotLabel label;

  /** Returns the latest snapshot that is whole. */
  public static Optional<Snapshot> findLatest(RankContext context) {
    List<SnapshotPart> own = KeptParts.of(context).map(KeptParts::all).orElse(List.of());
    List<List<Offer>> offers =
        context
            .communicator()
            .allGatherObjects(
                own.stream()
                    .map(part -> new Offer(part.label().id(), part.label().pieces(), part.pieces()))
                    .toList());
    List<Holder> holders =
        IntStream.range(0, offers.size())
            .boxed()
            .flatMap(
                rank ->
                    IntStream.range(0, offers.get(rank).size())
                        .mapToObj(index -> new Holder(rank, index, offers.get(rank).get(index))))
            .toList();
    return new Inventory(own, holders, context.communicator()).latest(any -> true);
  }

  private Snapshot(Inventory inventory, List<Holder> holders) {
    this.inventory = inventory;
    this.holders = holders;
    communicator = inventory.communicator;
    Holder first = holders.get(0);
    label =
        requireNonNull(
            communicator.broadcastObject(
                first.rank == communicator.rank() ? inventory.own.get(first.index).label() : null,
                first.rank));
  }

  /**
   * Returns the snapshot of the epoch that was the best when this one was taken, if it is whole.
   */
  public Optional<Snapshot> findBest() {
    return inventory.latest(other -> other.isBestOf(label.id()));
  }

  /** Returns the JSON that a checkpoint of the same state would have. */
  public String manifest() {
    return label.manifest();
  }

  /**
   * Overwrites the state. Residuals of another number of ranks are dropped, as a checkpoint's are.
   */
  public void copyTo(DistributedState target) throws IOException {
    target.counts().setCounts(label.iterations(), label.epochs());
    List<DistributedArray> arrays = target.arrays();
    int copied = arrays.size() == label.pieceBytes().size() ? arrays.size() : MODEL_ARRAYS;
    for (int array = 0; array < copied; array++) {
      arrays.get(array).readFrom(open(array));
    }
  }

  /** Returns the model's state, which can be written to a stream but not overwritten. */
  public ModelState model() {
    var counts =
        new StepCounts() {
          @Override
          public int iterationCount() {
            return label.iterations();
          }

          @Override
          public int epochCount() {
            return label.epochs();
          }

          @Override
          public void setCounts(int iterations, int epochs) {
            throw new UnsupportedOperationException("A snapshot never changes");
          }
        };
    return new ModelState(counts, view(0), view(1));
  }

  /** Returns each rank's rounding errors from compression, which cannot be overwritten either. */
  public List<StateArray> residuals() {
    return IntStream.range(MODEL_ARRAYS, label.pieceBytes().size()).mapToObj(this::view).toList();
  }

  private StateArray view(int array) {
    return new StateArray() {
      @Override
      public long bytes() {
        return IntStream.of(label.pieceBytes().get(array)).asLongStream().sum();
      }

      @Override
      public void writeTo(OutputStream out) throws IOException {
        open(array).transferTo(out);
      }

      @Override
      public void readFrom(InputStream in) {
        throw new UnsupportedOperationException("A snapshot never changes");
      }
    };
  }

  /** Every rank must read the stream to its end, since each piece is a broadcast. */
  private InputStream open(int array) {
    int[] lengths = label.pieceBytes().get(array);
    int first = label.firstPieceOf(array);
    PrimitiveIterator.OfInt rest = IntStream.range(0, lengths.length).iterator();
    return new PieceInputStream(
        () -> {
          if (!rest.hasNext()) {
            return new byte[0];
          }
          int index = rest.nextInt();
          return fetch(first + index, lengths[index]);
        });
  }

  private byte[] fetch(int piece, int length) throws IOException {
    Holder holder =
        holders.stream().filter(each -> each.offer.held.get(piece)).findFirst().orElseThrow();
    byte[] bytes = new byte[length];
    if (holder.rank == communicator.rank()) {
      inventory.own.get(holder.index).read(piece, bytes);
    }
    communicator.broadcast(Buffer.of(bytes), holder.rank);
    return bytes;
  }
}
