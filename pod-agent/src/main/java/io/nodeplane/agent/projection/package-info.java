/** What a pod takes from the API: its variables, and the files of its ConfigMaps, Secrets and tokens. */
@NullMarked
package io.nodeplane.agent.projection;

import org.jspecify.annotations.NullMarked;
