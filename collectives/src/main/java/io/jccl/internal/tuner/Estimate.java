package io.jccl.internal.tuner;

/**
 * What the cost model expects of a choice, for one size of message.
 *
 * @param rankBytes the most that one rank sends
 * @param networkBytes the most that the ranks of one server send to other servers
 */
public record Estimate(Choice choice, int steps, long rankBytes, long networkBytes, double nanos) {}
