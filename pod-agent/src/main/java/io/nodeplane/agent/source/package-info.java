/** Where pods come from: the API, a directory of manifests and a URL. */
@NullMarked
package io.nodeplane.agent.source;

import org.jspecify.annotations.NullMarked;
