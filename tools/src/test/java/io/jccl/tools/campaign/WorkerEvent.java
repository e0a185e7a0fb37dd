package io.jccl.tools.campaign;

/**
 * What a worker tells the campaign, as a line of JSON.
 *
 * @param nanos the time of the event, by a clock that is the same in all processes of a machine
 * @param blamed the rank that a failure names as at fault, or -1
 */
record WorkerEvent(Type type, int rank, long nanos, String reason, int blamed, String text) {
  enum Type {
    /** The worker has no job. The text lists what the last one left behind. */
    IDLE,
    /** The victim has announced itself at the rendezvous. */
    JOINING,
    /**
     * The victim has come to the round's call, or an elastic rank has taken a step in a generation
     * of the size in the text.
     */
    ARRIVED,
    /** The victim has done its own harm. */
    STRUCK,
    /** The text names the transports that the rank used. */
    FINISHED,
    FAILED,
    /** A call gave a wrong result, or threw an exception that JCCL does not promise. */
    BROKEN,
    /** The process has ended. */
    EXITED
  }

  static WorkerEvent of(Type type, int rank, String text) {
    return new WorkerEvent(type, rank, System.nanoTime(), "", -1, text);
  }
}
