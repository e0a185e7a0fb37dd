/** Short programs to copy, which train PyTorch networks. */
@NullMarked
package io.jccl.examples.pytorch;

import org.jspecify.annotations.NullMarked;
