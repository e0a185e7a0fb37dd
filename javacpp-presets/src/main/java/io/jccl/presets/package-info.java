/** Internal: JavaCPP presets for JCCL's native code. Nothing here checks its arguments. */
@NullMarked
package io.jccl.presets;

import org.jspecify.annotations.NullMarked;
