package io.jccl.internal.bootstrap;

import io.jccl.internal.failure.Fault;
import java.util.HashMap;
import org.jspecify.annotations.Nullable;

/** What the coordinator of an elastic job and its ranks tell each other. */
public sealed interface CoordinatorMessage {
  /**
   * A rank asks for a place in the job.
   *
   * @param name says where the rank runs
   * @param terms the rank's {@link Terms}, in the only kind of map that a control message may hold
   */
  @SuppressWarnings("NonApiType")
  record Enlist(String name, String version, HashMap<String, String> terms)
      implements CoordinatorMessage {}

  /**
   * The coordinator gives a rank its place in a new generation.
   *
   * @param address that of the generation's rendezvous, whose secret each rank derives
   * @param change says who has left and come since the last generation
   */
  record Start(int generation, int rank, int size, int survivors, String address, String change)
      implements CoordinatorMessage {}

  /** The coordinator has a newcomer, and the generation has room for it. */
  record NewcomerWaits() implements CoordinatorMessage {}

  /** The coordinator knows that the generation cannot go on, which its ranks may not notice. */
  record Stop(Fault fault) implements CoordinatorMessage {}

  /** A rank has left its generation. There is a fault unless its body has returned. */
  record Report(Ending ending, @Nullable Fault fault) implements CoordinatorMessage {}

  /** How a generation has ended on one rank. */
  enum Ending {
    /** The body has done all its work. */
    DONE,
    /** The body has returned so that newcomers can join. */
    MADE_ROOM,
    FAILED_TO_JOIN,
    /** The communicator has failed. */
    FAILED,
    /** The body has thrown an error of its own, which another generation would only repeat. */
    THREW
  }

  /** The job has succeeded. */
  record Finished() implements CoordinatorMessage {}

  /** The job has failed, or goes on without this rank. */
  record Dismissed(Fault fault) implements CoordinatorMessage {}
}
