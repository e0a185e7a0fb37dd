/** Internal: keeps the replicas of a network in step. */
@NullMarked
package io.jccl.dl4j.internal.sync;

import org.jspecify.annotations.NullMarked;
