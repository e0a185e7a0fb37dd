package io.jccl.tools.campaign;

import io.jccl.Communicator;
import io.jccl.JcclException;
import io.jccl.ReduceOp;
import io.jccl.spi.Launcher;
import io.jccl.tools.campaign.Round.Kind;
import io.jccl.tools.campaign.WorkerEvent.Type;
import java.util.HashMap;
import java.util.Map;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;

/** Makes and checks calls until one fails, or a rank is told to finish. */
final class WorkerRank extends Thread implements Launcher, Worker.Job {
  private static final int CALLS_BETWEEN_VOTES = 8;

  private final Round round;
  private final int rank;
  private final String id;
  private final boolean isVictim;
  private volatile Communicator comm;
  private volatile boolean finishing;
  private boolean isJoining;

  WorkerRank(Round round, int rank, String id) {
    super("rank-" + rank);
    this.round = round;
    this.rank = rank;
    this.id = id;
    this.isVictim = rank == round.victim();
  }

  /**
   * A rank polls this while it waits at the rendezvous, which shows when the victim has announced
   * itself. A fault before then would go unnoticed by the other ranks.
   */
  @Override
  public boolean isCancelled() {
    if (isVictim && round.inStartUp() && !isJoining && isWaitingAtTheRendezvous()) {
      isJoining = true;
      tell(Type.JOINING, "");
    }
    return false;
  }

  private static boolean isWaitingAtTheRendezvous() {
    return StackWalker.getInstance()
        .walk(
            frames ->
                frames.anyMatch(frame -> frame.toString().contains("RendezvousConnection.ask")));
  }

  private void tell(Type type, String text) {
    Worker.tell(WorkerEvent.of(type, rank, text));
  }

  @Override
  public void finish() {
    finishing = true;
  }

  @Override
  public void strikeFromOutside() {
    if (isVictim) {
      tell(Type.STRUCK, "");
      if (round.kind() == Kind.CLOSE) {
        comm.close();
      } else {
        comm.abort(new IllegalStateException("on purpose"));
      }
    }
  }

  @Override
  public void run() {
    Map<String, String> options = new HashMap<>(round.options());
    options.put("JCCL_HOST_ID", "server" + round.serverOf().get(rank));
    WorkerEvent end;
    try (Communicator joined = Communicator.join(id, rank, round.size(), options, this)) {
      comm = joined;
      end = makeCalls();
    } catch (RuntimeException | Error e) {
      end = eventOf(e);
    }
    Worker.tell(end);
  }

  /** The event is timed before closing, which may wait for a frozen peer's goodbye. */
  private WorkerEvent makeCalls() {
    try {
      int number = 0;
      do {
        for (int end = number + CALLS_BETWEEN_VOTES; number < end; number++) {
          makeCall(number);
        }
      } while (!voteToFinish());
      return WorkerEvent.of(
          Type.FINISHED, rank, StringUtils.substringBetween(comm.describe(), "over ", " with"));
    } catch (RuntimeException e) {
      comm.abort(e);
      return eventOf(e);
    }
  }

  private void makeCall(int number) {
    SeededCall call = SeededCall.of(round.seed(), number, round.size());
    if (isVictim && number == round.call()) {
      tell(Type.ARRIVED, "");
      if (round.kind() == Kind.EXCEPTION) {
        tell(Type.STRUCK, "");
        comm.abort(new IllegalStateException("on purpose"));
      } else if (round.kind() == Kind.MISMATCH) {
        tell(Type.STRUCK, "");
        boolean outOfOrder =
            round.delayMicros() % 5 == 0 && call.operator() != SeededCall.CallType.SHIFT;
        if (outOfOrder) {
          comm.barrier();
        } else {
          call = call.differing(round.seed(), round.size());
        }
      }
    }
    call.run(comm);
  }

  private boolean voteToFinish() {
    int[] vote = {finishing ? 1 : 0};
    comm.allReduce(vote, ReduceOp.MAX);
    return vote[0] == 1;
  }

  private WorkerEvent eventOf(Throwable error) {
    long now = System.nanoTime();
    if (error instanceof JcclException failure) {
      int blamed = failure.rank().orElse(-1);
      return new WorkerEvent(
          Type.FAILED, rank, now, failure.reason().name(), blamed, failure.getMessage());
    }
    boolean closedUnderIt =
        isVictim && round.kind() == Kind.CLOSE && error instanceof IllegalStateException;
    return closedUnderIt
        ? new WorkerEvent(Type.FAILED, rank, now, "ABORTED", rank, "rank " + rank + ": " + error)
        : WorkerEvent.of(Type.BROKEN, rank, ExceptionUtils.getStackTrace(error));
  }
}
