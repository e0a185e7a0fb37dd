/** Internal: runs a trained model on a DataFrame or on one vector. */
@NullMarked
package io.jccl.ml.internal.transform;

import org.jspecify.annotations.NullMarked;
