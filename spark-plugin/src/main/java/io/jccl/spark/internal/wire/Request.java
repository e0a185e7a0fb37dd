package io.jccl.spark.internal.wire;

import java.util.List;

/**
 * What an executor asks of the driver. Requests and replies are made of JDK types only: Spark's RPC
 * layer on an executor cannot load classes from {@code --jars}, and the executor exits if it must.
 * A unique id travels as bytes, because Spark logs a reply that comes too late.
 */
public enum Request {
  /** Executor id, its version of JCCL. Answers with the driver's. Every version must keep this. */
  GREET,
  /** Stage id, stage attempt. Answers with the Spark keys that hold for the stage. */
  SETTINGS,
  /** Stage id, stage attempt, ordinal of the communicator, unique id, number of readers. */
  PUBLISH_ID,
  /** Stage id, stage attempt, ordinal of the communicator. Answers with the unique id, or null. */
  FETCH_ID,
  /** Stage id, stage attempt, the report of a stall. Has no answer. */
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
