/** Internal: what the Spark ML estimators and their models share. */
@NullMarked
package io.jccl.dl4j.internal.ml;

import org.jspecify.annotations.NullMarked;
