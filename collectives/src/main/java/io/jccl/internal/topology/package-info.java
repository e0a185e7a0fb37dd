/**
 * Internal: which server each rank is in, and the devices of this machine with the paths between
 * them.
 */
@NullMarked
package io.jccl.internal.topology;

import org.jspecify.annotations.NullMarked;
