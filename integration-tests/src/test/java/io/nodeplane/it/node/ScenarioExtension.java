package io.nodeplane.it.node;

import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.jupiter.api.extension.TestWatcher;

/** Gives each test a {@link Scenario}, and reports how it went. */
final class ScenarioExtension implements BeforeEachCallback, ParameterResolver, AfterEachCallback, TestWatcher {
    private static final ExtensionContext.Namespace STORE = ExtensionContext.Namespace.create(ScenarioExtension.class);

    @Override
    public void beforeEach(ExtensionContext context) {
        Site site = context.getRoot().getStore(STORE).getOrComputeIfAbsent(Site.class, _ -> new Site(), Site.class);
        context.getStore(STORE).put(Scenario.class, new Scenario(site));
        context.getStore(STORE).put(Instant.class, Instant.now());
    }

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
        return parameter.getParameter().getType() == Scenario.class;
    }

    @Override
    public Scenario resolveParameter(ParameterContext parameter, ExtensionContext context) {
        return scenarioOf(context);
    }

    @Override
    public void afterEach(ExtensionContext context) {
        Instant start = context.getStore(STORE).get(Instant.class, Instant.class);
        String title =
                nameOf(context) + " (" + Duration.between(start, Instant.now()).toSeconds() + " s)";
        // One write, so that the reports of tests that run side by side do not mix.
        System.out.println(context.getExecutionException()
                .map(cause -> "FAILED  " + title + ": " + cause + "\n"
                        + scenarioOf(context).evidence())
                .orElse("ok      " + title));
    }

    @Override
    public void testDisabled(ExtensionContext context, Optional<String> reason) {
        System.out.println(
                "SKIPPED " + nameOf(context) + ": " + reason.orElse("").replaceFirst(".*==> ", ""));
    }

    private static Scenario scenarioOf(ExtensionContext context) {
        return context.getStore(STORE).get(Scenario.class, Scenario.class);
    }

    private static String nameOf(ExtensionContext context) {
        return context.getRequiredTestClass().getSimpleName() + "."
                + context.getRequiredTestMethod().getName();
    }
}
