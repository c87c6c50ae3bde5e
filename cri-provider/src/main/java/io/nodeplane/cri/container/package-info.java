/** What a container sees: turns a pod's spec into the configs that the runtime takes, and writes the files they name. */
@NullMarked
package io.nodeplane.cri.container;

import org.jspecify.annotations.NullMarked;
