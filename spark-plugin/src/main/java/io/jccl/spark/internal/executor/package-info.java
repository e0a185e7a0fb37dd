/** Internal: the plugin's half on an executor. */
@NullMarked
package io.jccl.spark.internal.executor;

import org.jspecify.annotations.NullMarked;
