/** Internal: the part of the plugin that runs on an executor. */
@NullMarked
package io.jccl.spark.internal.executor;

import org.jspecify.annotations.NullMarked;
