/** Internal: what a fit uses of Spark and Hadoop, such as scratch files and checkpoint folders. */
@NullMarked
package io.jccl.ml.internal.cluster;

import org.jspecify.annotations.NullMarked;
