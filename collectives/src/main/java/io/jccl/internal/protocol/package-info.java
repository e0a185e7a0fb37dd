/** Internal: LL and LL128, the wire formats whose lines carry their own ready flags. */
@NullMarked
package io.jccl.internal.protocol;

import org.jspecify.annotations.NullMarked;
