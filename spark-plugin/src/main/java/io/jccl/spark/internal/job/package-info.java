/** Internal: runs a function on every rank of a barrier stage that it builds. */
@NullMarked
package io.jccl.spark.internal.job;

import org.jspecify.annotations.NullMarked;
