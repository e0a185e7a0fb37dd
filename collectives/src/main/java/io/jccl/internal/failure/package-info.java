/**
 * Internal: a communicator's first failure, its timeouts, and the check that the ranks' calls
 * match.
 */
@NullMarked
package io.jccl.internal.failure;

import org.jspecify.annotations.NullMarked;
