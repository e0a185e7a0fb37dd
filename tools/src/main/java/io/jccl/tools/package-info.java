/** Internal: the {@code jccl} command. */
@NullMarked
package io.jccl.tools;

import org.jspecify.annotations.NullMarked;
