/** Internal: turns an estimator's Params into a run of a trainer. */
@NullMarked
package io.jccl.ml.internal.estimator;

import org.jspecify.annotations.NullMarked;
