/** Internal: {@code jccl topo}. */
@NullMarked
package io.jccl.tools.topo;

import org.jspecify.annotations.NullMarked;
