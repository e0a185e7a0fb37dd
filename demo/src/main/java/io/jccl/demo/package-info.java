/** Internal: the program behind {@code jccl demo --data}, which learns from a user's own table. */
@NullMarked
package io.jccl.demo;

import org.jspecify.annotations.NullMarked;
