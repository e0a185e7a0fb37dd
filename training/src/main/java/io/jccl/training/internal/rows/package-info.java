/** Internal: the packed rows of a rank, and the batches that are made of them. */
@NullMarked
package io.jccl.training.internal.rows;

import org.jspecify.annotations.NullMarked;
