/**
 * What every way of starting ranks shares: the interfaces between a job and its cluster, the first
 * cause among the ranks' failures, and restarts.
 */
@NullMarked
package io.jccl.internal.launch;

import org.jspecify.annotations.NullMarked;
