/** Internal: the parts of a rank's training loop. */
@NullMarked
package io.jccl.dl4j.internal.train;

import org.jspecify.annotations.NullMarked;
