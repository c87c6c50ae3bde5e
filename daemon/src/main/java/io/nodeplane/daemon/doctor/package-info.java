/**
 * The checks of {@code nodeplane doctor}. They are safe beside a running proxy: they write no rule and change no
 * setting, though they probe for modules as a start does.
 */
@NullMarked
package io.nodeplane.daemon.doctor;

import org.jspecify.annotations.NullMarked;
