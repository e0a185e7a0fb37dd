/** Internal: CollNet, in which the network's switches reduce. */
@NullMarked
package io.jccl.internal.collnet;

import org.jspecify.annotations.NullMarked;
