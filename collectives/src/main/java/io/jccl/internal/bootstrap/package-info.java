/** Internal: what the core needs from the code that lets ranks find each other. */
@NullMarked
package io.jccl.internal.bootstrap;

import org.jspecify.annotations.NullMarked;
