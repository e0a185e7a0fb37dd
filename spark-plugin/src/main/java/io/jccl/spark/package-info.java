/** The Spark plugin, and the API that makes Spark's tasks into ranks. */
@NullMarked
package io.jccl.spark;

import org.jspecify.annotations.NullMarked;
