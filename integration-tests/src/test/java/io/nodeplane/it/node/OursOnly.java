package io.nodeplane.it.node;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.condition.DisabledIfEnvironmentVariable;

/** Marks a test of something that nodeplane does and the real kubelet does not. A run on the kubelet lists it as skipped. */
@Target({ElementType.METHOD, ElementType.TYPE})
@Retention(RetentionPolicy.RUNTIME)
@DisabledIfEnvironmentVariable(named = "LAB_PROXY", matches = "kube-proxy", disabledReason = "only nodeplane does this")
@interface OursOnly {}
