/**
 * Internal: the driver's side of a job, which finds slots for the ranks and runs them as a barrier
 * stage or a gang, and the task that each rank runs.
 */
@NullMarked
package io.jccl.spark.internal.job;

import org.jspecify.annotations.NullMarked;
