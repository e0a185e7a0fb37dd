/** Internal: where the ranks are. */
@NullMarked
package io.jccl.internal.topology;

import org.jspecify.annotations.NullMarked;
