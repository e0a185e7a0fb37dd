/** Internal: checkpoints' format, and the folder that holds them. */
@NullMarked
package io.jccl.dl4j.internal.checkpoint;

import org.jspecify.annotations.NullMarked;
