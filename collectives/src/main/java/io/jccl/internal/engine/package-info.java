/**
 * Internal: the host's engine, which compiles schedules into plans and runs them over links. A
 * <em>share</em> is the part of the data that an operator treats as a unit, and a <em>block</em> an
 * exact fraction of a share. A <em>pass</em> runs the schedule over the next <em>piece</em> of
 * every block, and a <em>chunk</em> is what a link moves at a time.
 */
@NullMarked
package io.jccl.internal.engine;

import org.jspecify.annotations.NullMarked;
