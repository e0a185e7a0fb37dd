package io.jccl.training.internal.loop;

import io.jccl.internal.launch.RankContext;
import io.jccl.training.internal.checkpoint.CheckpointFormat;
import io.jccl.training.internal.checkpoint.CheckpointManifest;
import io.jccl.training.internal.checkpoint.FitHistory;
import io.jccl.training.internal.snapshot.Snapshot;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/** The latest snapshot that the ranks' processes hold, and the rules for preferring it. */
record LiveState(Snapshot snapshot, CheckpointManifest manifest) {
  /**
   * Returns the live state, unless there is none or the last checkpoint is better. If it returns
   * one, the stores hold the best epoch's state that belongs to it. Every rank must call this.
   */
  static @Nullable LiveState find(RankContext context, FitStores stores, String location)
      throws IOException {
    Snapshot snapshot = Snapshot.findLatest(context).orElse(null);
    if (snapshot == null) {
      return null;
    }
    var live = new LiveState(snapshot, CheckpointManifest.parse(snapshot.manifest()));
    Snapshot best = snapshot.findBest().orElse(null);
    boolean lacksBest = live.history().bestEpoch > 0 && best == null;
    boolean[] isUsable = {!lacksBest};
    stores
        .checkpoints()
        .read(file -> isUsable[0] = live.isPreferredTo(file, location, lacksBest ? stores : null));
    if (isUsable[0] && best != null) {
      stores.keepAsBest(out -> CheckpointFormat.writeState(best.model(), out));
    }
    return isUsable[0] ? live : null;
  }

  private FitHistory history() {
    return manifest.history();
  }

  /**
   * Returns whether the fit is to go on from this state, and not from the checkpoint. It is not if
   * the checkpoint is further on, or if the best epoch's state would be missing.
   *
   * @param storesLackingBest the stores, if no snapshot has the best epoch's state and they are to
   *     get it from the checkpoint; otherwise null
   */
  private boolean isPreferredTo(
      InputStream checkpoint, String location, @Nullable FitStores storesLackingBest)
      throws IOException {
    CheckpointFormat.Reader parts = CheckpointFormat.open(checkpoint, location);
    FitHistory saved = CheckpointManifest.parse(parts.manifest()).history();
    if (saved.isAheadOf(history())
        || (storesLackingBest != null && saved.bestEpoch != history().bestEpoch)) {
      return false;
    }
    if (storesLackingBest != null) {
      parts.skipLatest();
      if (parts.hasBest()) {
        storesLackingBest.keepAsBest(parts::best);
      }
    }
    return true;
  }
}
