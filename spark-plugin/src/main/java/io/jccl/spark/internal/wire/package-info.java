/** Internal: what the driver and the executors share: messages and settings. */
@NullMarked
package io.jccl.spark.internal.wire;

import org.jspecify.annotations.NullMarked;
