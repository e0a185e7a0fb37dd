/** Internal: a PyTorch network as Spark ML's stages try, score and save it. */
@NullMarked
package io.jccl.djl.internal.ml;

import org.jspecify.annotations.NullMarked;
