/** Internal: {@code jccl replay}, which compares the ranks' traces and runs them again. */
@NullMarked
package io.jccl.tools.replay;

import org.jspecify.annotations.NullMarked;
