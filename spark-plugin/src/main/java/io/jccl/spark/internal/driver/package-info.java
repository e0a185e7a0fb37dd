/** Internal: the part of the plugin that runs on the driver. */
@NullMarked
package io.jccl.spark.internal.driver;

import org.jspecify.annotations.NullMarked;
