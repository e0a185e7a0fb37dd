/** Internal: native memory and the kernels that work on it. */
@NullMarked
package io.jccl.internal.memory;

import org.jspecify.annotations.NullMarked;
