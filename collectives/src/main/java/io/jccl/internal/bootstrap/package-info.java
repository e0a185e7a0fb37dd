/**
 * Internal: the interfaces of the control plane, which lets ranks find each other and carries all
 * but the data of calls.
 */
@NullMarked
package io.jccl.internal.bootstrap;

import org.jspecify.annotations.NullMarked;
