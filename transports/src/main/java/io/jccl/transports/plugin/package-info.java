/** Internal: native network plugins, through versions 6 to 12 of NCCL's ABI. */
@NullMarked
package io.jccl.transports.plugin;

import org.jspecify.annotations.NullMarked;
