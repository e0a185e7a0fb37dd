/**
 * Internal: {@code jccl demo}. Spark runs in a child JVM, and is never on this one's class path.
 */
@NullMarked
package io.jccl.tools.demo;

import org.jspecify.annotations.NullMarked;
