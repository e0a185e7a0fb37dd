/** Internal: GradientSync's hooks into DL4J's own training loop. */
@NullMarked
package io.jccl.dl4j.internal.sync;

import org.jspecify.annotations.NullMarked;
