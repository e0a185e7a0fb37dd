package io.jccl.training.internal.model;

/**
 * The cores that a framework may use.
 *
 * @param configured the application's setting, which is the same in every process. Only this count
 *     may decide how a sum is split, or ranks would round differently
 * @param granted the cores of the calling task, which decide the number of threads
 */
public record CoreCounts(int configured, int granted) {}
