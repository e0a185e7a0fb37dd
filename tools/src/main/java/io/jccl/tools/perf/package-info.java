/** Internal: {@code jccl perf}, which times and checks the operators as nccl-tests does. */
@NullMarked
package io.jccl.tools.perf;

import org.jspecify.annotations.NullMarked;
