/** Internal: the log of a rank's calls that {@code jccl replay} reads. */
@NullMarked
package io.jccl.internal.trace;

import org.jspecify.annotations.NullMarked;
