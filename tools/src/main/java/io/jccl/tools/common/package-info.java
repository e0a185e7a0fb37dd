/** Internal: what the subcommands of {@code jccl} share. */
@NullMarked
package io.jccl.tools.common;

import org.jspecify.annotations.NullMarked;
