package io.jccl.spark.internal.wire;

import java.util.List;

/**
 * What an executor asks of the driver. Requests and replies are made of JDK types only: Spark's RPC
 * layer on an executor cannot load classes from {@code --jars}, and the executor exits if it must.
 * A unique id travels as bytes, because Spark logs a reply that comes too late.
 */
public enum Request {
  /**
   * Executor id, its version of JCCL, and what is wrong with its class path, if anything. Answers
   * with the driver's version. Every version must keep the answer and the first two arguments.
   */
  GREET,
  /** Stage id, stage attempt. Answers with the Spark keys that hold for the stage. */
  SETTINGS,
  /**
   * Stage id, stage attempt, rank, number of ranks, number of the barrier. Answers with two bit
   * sets: the ranks that have not reached that barrier, and those of them whose tasks have ended.
   */
  ARRIVE,
  /** Stage id, stage attempt, ordinal of the communicator, unique id, number of readers. */
  PUBLISH_ID,
  /** Stage id, stage attempt, ordinal of the communicator. Answers with the unique id, or null. */
  FETCH_ID,
  /** Stage id, the report of a stall. Has no answer. */
  STALL,
  /** Inbox address, serialized message. */
  POST,
  /** Inbox address, a question. Answers with what the job's responder returns. */
  QUERY;

  /** The message for Spark's RPC: this request's name, and the arguments. */
  public List<Object> with(Object... arguments) {
    return List.of(name(), List.of(arguments));
  }

  public static Request kindOf(Object message) {
    return valueOf((String) ((List<?>) message).get(0));
  }

  public static List<?> argumentsOf(Object message) {
    return (List<?>) ((List<?>) message).get(1);
  }
}
