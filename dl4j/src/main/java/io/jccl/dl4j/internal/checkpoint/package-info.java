/** Internal: the format of checkpoints, the places that hold them, and when one is due. */
@NullMarked
package io.jccl.dl4j.internal.checkpoint;

import org.jspecify.annotations.NullMarked;
