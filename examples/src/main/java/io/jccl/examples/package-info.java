/** Short programs to copy. They are no API. */
@NullMarked
package io.jccl.examples;

import org.jspecify.annotations.NullMarked;
