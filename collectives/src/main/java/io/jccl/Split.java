package io.jccl;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.jccl.internal.bootstrap.Bootstrap.Rendezvous;
import io.jccl.internal.failure.Health;
import io.jccl.internal.log.Descriptors;
import io.jccl.internal.membership.Membership;
import io.jccl.internal.session.Session;
import io.jccl.internal.settings.Settings;
import io.jccl.spi.Launcher;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One rank's part in {@link Communicator#split}. The first rank of each colour opens the rendezvous
 * of the new communicator, which is called the child, and the others learn its address through the
 * parent.
 */
final class Split {

  private Split() {}

  /**
   * Joins this rank's child, or returns null if it wants none.
   *
   * @param number counts the parent's splits, so that each child has a secret of its own
   */
  static @Nullable Session run(
      Communicator comm, long number, int color, int key, Settings settings, Launcher launcher) {
    int[] all = new int[2 * comm.size()];
    comm.allGather(Buffer.of(new int[] {color, key}), Buffer.of(all));
    List<Integer> members =
        IntStream.range(0, comm.size())
            .filter(rank -> all[2 * rank] == color)
            .boxed()
            .sorted(Comparator.comparingInt(rank -> all[2 * rank + 1]))
            .toList();
    int rank = members.indexOf(comm.rank());
    String label = number + "/" + color;
    boolean takesPart = color != Communicator.NO_COLOR;
    Membership parent = comm.session().membership();
    try (Rendezvous rendezvous =
        takesPart && rank == 0
            ? parent.controlPlane().openChildRendezvous(label, settings)
            : null) {
      List<String> addresses = gatherTexts(comm, rendezvous == null ? "" : rendezvous.address());
      if (!takesPart) {
        return null;
      }
      String id = parent.controlPlane().childId(label, addresses.get(members.get(0)));
      return Session.join(id, rank, members.size(), settings, launcher, comm.session());
    } catch (IllegalArgumentException e) {
      // An IllegalArgumentException promises that the parent is still usable, and by now it is not.
      comm.abort(e);
      throw new JcclException(String.valueOf(e.getMessage()), e);
    } catch (RuntimeException | Error e) {
      failParent(comm, parent.health(), e);
      throw e;
    }
  }

  /** All-gathers a text from each rank, padded with zeros to the length of the longest. */
  private static List<String> gatherTexts(Communicator comm, String own) {
    byte[] bytes = own.getBytes(UTF_8);
    int[] lengths = new int[comm.size()];
    comm.allGather(Buffer.of(new int[] {bytes.length}), Buffer.of(lengths));
    int longest = Arrays.stream(lengths).max().orElseThrow();
    byte[] all = new byte[longest * comm.size()];
    comm.allGather(Buffer.of(Arrays.copyOf(bytes, longest)), Buffer.of(all));
    return IntStream.range(0, comm.size())
        .mapToObj(rank -> new String(all, rank * longest, lengths[rank], UTF_8))
        .toList();
  }

  /**
   * Fails the parent after the child could not join. When a rank fails or is cancelled, the others
   * may see the child's join break before the parent tells them why. So if the parent has failed,
   * or fails within a short wait, this throws the parent's failure in place of {@code seen}.
   */
  private static void failParent(Communicator comm, Health parent, Throwable seen) {
    parent.failIfCancelled();
    if (seen instanceof JcclException) {
      parent.awaitExplanation(() -> false);
      parent.failIfCancelled();
    }
    boolean explained = parent.failure().isPresent() || Descriptors.ranOut(seen);
    comm.abort(seen);
    if (explained) {
      parent.throwIfFailed();
    }
  }
}
