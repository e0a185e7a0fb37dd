/** The Spark plugin, and the API that makes the tasks of a barrier stage into ranks. */
@NullMarked
package io.jccl.spark;

import org.jspecify.annotations.NullMarked;
