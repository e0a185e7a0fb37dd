package io.jccl.training.internal.rows;

import io.jccl.Buffer;
import io.jccl.Communicator;
import java.util.Arrays;

/**
 * Says which rank holds which of a fit's <i>shares</i>. A share is the rows that one rank has when
 * the fit is at its full size. Fewer ranks each hold several consecutive shares. The rows of a step
 * and all that is random follow from the shares, so the result does not depend on the number of
 * ranks.
 */
public final class RowShares {
  /** Element r is the first share of rank r, and the last element is the number of shares. */
  private final int[] firsts;

  private final int[] ranks;
  private final int rank;

  /** Every rank must call this, with the number of shares that it holds, which is at least 1. */
  public RowShares(int own, Communicator communicator) {
    rank = communicator.rank();
    firsts = new int[communicator.size() + 1];
    communicator.allGather(
        Buffer.of(new int[] {own}), Buffer.of(firsts).slice(1, communicator.size()));
    Arrays.parallelPrefix(firsts, Integer::sum);
    ranks = new int[count()];
    for (int each = 0; each < communicator.size(); each++) {
      Arrays.fill(ranks, firsts[each], firsts[each + 1], each);
    }
  }

  /** Returns the number of shares of all ranks. */
  public int count() {
    return firsts[firsts.length - 1];
  }

  /** Returns the number, among all shares, of this rank's first. */
  public int first() {
    return firsts[rank];
  }

  /** Returns how many shares this rank holds. */
  public int own() {
    return firsts[rank + 1] - firsts[rank];
  }

  /** Returns how many shares the rank with the most holds. */
  public int mostOfOneRank() {
    return Arrays.stream(ranks).map(each -> firsts[each + 1] - firsts[each]).max().orElseThrow();
  }

  int rankOf(int share) {
    return ranks[share];
  }
}
