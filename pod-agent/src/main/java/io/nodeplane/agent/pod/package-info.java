/** Which pods run here, and a driver for each that hands it to the provider and writes its status. */
@NullMarked
package io.nodeplane.agent.pod;

import org.jspecify.annotations.NullMarked;
