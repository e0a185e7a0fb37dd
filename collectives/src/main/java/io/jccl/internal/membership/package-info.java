/** Internal: joining the other ranks, opening links to them, and asking for their status. */
@NullMarked
package io.jccl.internal.membership;

import org.jspecify.annotations.NullMarked;
