/** Internal: the plugin's half on the driver. */
@NullMarked
package io.jccl.spark.internal.driver;

import org.jspecify.annotations.NullMarked;
