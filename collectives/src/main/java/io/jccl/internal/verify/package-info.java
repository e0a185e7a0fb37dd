/** Internal: proves schedules right by running them on symbols. */
@NullMarked
package io.jccl.internal.verify;

import org.jspecify.annotations.NullMarked;
