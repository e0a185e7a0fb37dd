/** The Spark plugin, and the two ways to make a barrier stage's tasks into ranks. */
@NullMarked
package io.jccl.spark;

import org.jspecify.annotations.NullMarked;
