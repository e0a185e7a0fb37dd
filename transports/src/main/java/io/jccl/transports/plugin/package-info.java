/** Internal: native network plugins, through version 6 of NCCL's ABI. */
@NullMarked
package io.jccl.transports.plugin;

import org.jspecify.annotations.NullMarked;
