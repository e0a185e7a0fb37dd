package io.jccl.training.internal.snapshot;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.internal.launch.RankContext;
import io.jccl.training.internal.state.ScratchFile;
import io.jccl.training.internal.state.StateArray;
import io.jccl.training.internal.step.DistributedArray;
import io.jccl.training.internal.step.DistributedArray.Slice;
import io.jccl.training.internal.step.DistributedState;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Takes the snapshots of one run of a fit's ranks. Each piece of the state has a <i>keeper</i>: its
 * owner, or for a piece that all ranks have, each rank in turn. The keeper and its {@linkplain
 * Backups backup} each write the piece, so only the optimizer's shards and the residuals are sent.
 */
public final class SnapshotWriter {
  private final DistributedState state;
  private final Communicator communicator;
  private final ScratchFile.Factory files;
  private final KeptParts kept;
  private final int attempt;
  private final int[] backups;
  private final List<Slice> pieces = new ArrayList<>();
  private final List<int[]> pieceBytes = new ArrayList<>();

  /** These are the numbers of the pieces that each rank keeps. */
  private final List<List<Integer>> piecesByKeeper;

  /** Most pieces are full, and this array carries them all, so that they make no garbage. */
  private final byte[] fullPiece = new byte[StateArray.PIECE_BYTES];

  private long taken;

  /**
   * Returns nothing if no snapshot could outlive a loss. Every rank must call this.
   *
   * @param attempt the number of this run of the ranks
   */
  public static Optional<SnapshotWriter> open(
      DistributedState state, RankContext context, ScratchFile.Factory files, int attempt) {
    Communicator communicator = context.communicator();
    int[] backups =
        Backups.of(
            communicator.allGatherObjects(new Backups.Place(context.host(), context.executorId())));
    return backups.length == 0
        ? Optional.empty()
        : KeptParts.of(context)
            .map(kept -> new SnapshotWriter(state, communicator, files, kept, attempt, backups));
  }

  private SnapshotWriter(
      DistributedState state,
      Communicator communicator,
      ScratchFile.Factory files,
      KeptParts kept,
      int attempt,
      int[] backups) {
    this.state = state;
    this.communicator = communicator;
    this.files = files;
    this.kept = kept;
    this.attempt = attempt;
    this.backups = backups;
    for (DistributedArray array : state.arrays()) {
      List<Slice> ofArray = array.pieces();
      pieces.addAll(ofArray);
      pieceBytes.add(ofArray.stream().mapToInt(piece -> (int) piece.bytes()).toArray());
    }
    piecesByKeeper = Stream.<List<Integer>>generate(ArrayList::new).limit(backups.length).toList();
    for (int number = 0; number < pieces.size(); number++) {
      piecesByKeeper
          .get(isReplicated(number) ? number % backups.length : pieces.get(number).owner())
          .add(number);
    }
  }

  private boolean isReplicated(int piece) {
    return pieces.get(piece).owner() == DistributedArray.EVERY_RANK;
  }

  /** Returns about how many bytes one rank writes for a snapshot. */
  public long bytesPerRank() {
    return 2 * pieces.stream().mapToLong(Slice::bytes).sum() / backups.length;
  }

  /**
   * Keeps the present state. Earlier snapshots go only once all ranks have their parts of this one,
   * so a loss at any moment leaves a whole state, from before a step or from after it. Every rank
   * must call this.
   *
   * @param bestEpoch the best epoch so far under early stopping, or 0
   * @param isOfBestEpoch whether that epoch has just ended. The snapshot then stays until a better
   *     one ends
   */
  public void take(String manifest, int bestEpoch, boolean isOfBestEpoch) {
    var id = new SnapshotId(attempt, taken++, bestEpoch, isOfBestEpoch);
    var label =
        new SnapshotLabel(
            id, manifest, state.counts().iterationCount(), state.counts().epochCount(), pieceBytes);
    var part = new SnapshotPart(label, files);
    kept.add(part);
    int rounds = piecesByKeeper.stream().mapToInt(List::size).max().orElseThrow();
    IntStream.range(0, rounds).forEach(round -> writeRound(round, part));
    communicator.barrier();
    kept.dropIf(
        old -> SnapshotId.BY_AGE.compare(old, id) < 0 && (isOfBestEpoch || !old.isBestOf(id)));
  }

  /** Writes each keeper's piece with this index among its own, on the keeper and on its backup. */
  private void writeRound(int round, SnapshotPart part) {
    int rank = communicator.rank();
    List<Runnable> transfers = new ArrayList<>();
    Map<Integer, byte[]> received = new HashMap<>();
    for (int keeper = 0; keeper < backups.length; keeper++) {
      if ((keeper != rank && backups[keeper] != rank)
          || round >= piecesByKeeper.get(keeper).size()) {
        continue;
      }
      int number = piecesByKeeper.get(keeper).get(round);
      Slice piece = pieces.get(number);
      if (keeper == rank || isReplicated(number)) {
        byte[] copy = piece.bytes() == fullPiece.length ? fullPiece : new byte[(int) piece.bytes()];
        piece.memory().copyTo(Buffer.of(copy));
        part.add(number, copy);
      } else {
        int sender = keeper;
        byte[] copy = new byte[(int) piece.bytes()];
        received.put(number, copy);
        transfers.add(() -> communicator.receive(Buffer.of(copy), sender));
      }
      if (keeper == rank && !isReplicated(number)) {
        transfers.add(() -> communicator.send(piece.memory(), backups[rank]));
      }
    }
    communicator.group(() -> transfers.forEach(Runnable::run));
    received.forEach(part::add);
  }

  /** Frees this process's parts, once the fit's result is safe. This makes no collective call. */
  public void discard() {
    kept.dropIf(any -> true);
  }
}
