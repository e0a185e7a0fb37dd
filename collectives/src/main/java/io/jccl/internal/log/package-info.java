/** Internal: the log that {@code MCCL_DEBUG} turns on. */
@NullMarked
package io.jccl.internal.log;

import org.jspecify.annotations.NullMarked;
