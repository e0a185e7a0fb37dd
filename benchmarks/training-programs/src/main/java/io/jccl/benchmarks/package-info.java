/** The programs of benchmarks/training. */
@NullMarked
package io.jccl.benchmarks;

import org.jspecify.annotations.NullMarked;
