package io.nodeplane.it.deploy;

import io.nodeplane.lab.Variant;
import io.nodeplane.lab.node.Rack;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;

/** Gives each test a {@link Site} of its own, and reports how it went. */
final class SiteExtension implements ParameterResolver, AfterEachCallback {
    private static final ExtensionContext.Namespace STORE = ExtensionContext.Namespace.create(SiteExtension.class);

    /** Asks for a node whose process 1 is systemd. */
    @Target(ElementType.PARAMETER)
    @Retention(RetentionPolicy.RUNTIME)
    @interface WithSystemd {}

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
        return parameter.getParameter().getType() == Site.class;
    }

    @Override
    public Site resolveParameter(ParameterContext parameter, ExtensionContext context) {
        Rack rack = context.getRoot().getStore(STORE).getOrComputeIfAbsent(Rack.class, _ -> new Rack(), Rack.class);
        Variant kubelet = Variant.fromEnvironment().asUpstream();
        Site site =
                new Site(parameter.isAnnotated(WithSystemd.class) ? rack.bootWithSystemd(kubelet) : rack.boot(kubelet));
        context.getStore(STORE).put(Site.class, site);
        return site;
    }

    @Override
    public void afterEach(ExtensionContext context) {
        String name = context.getRequiredTestMethod().getName();
        Site site = context.getStore(STORE).get(Site.class, Site.class);
        System.out.println(context.getExecutionException()
                .map(cause -> "FAILED  " + name + ": " + cause + "\n" + (site == null ? "" : site.evidence()))
                .orElse("ok      " + name));
    }
}
