/** Data-parallel training of PyTorch networks, which run on libtorch through DJL. */
@NullMarked
package io.jccl.djl;

import org.jspecify.annotations.NullMarked;
