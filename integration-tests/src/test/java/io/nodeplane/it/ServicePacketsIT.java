package io.nodeplane.it;

import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * The Service API, packet by packet. Where the proxies differ, the test says how, and so does docs/differences.md.
 *
 * <p>The topics are nested here so that they share one network and one proxy, which are slow to start in a guest.
 */
@Tag("packets")
class ServicePacketsIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    @BeforeAll
    static void startProxy() {
        lab.startProxy();
    }

    @Nested
    class Frontends extends FrontendCases {}

    @Nested
    class EndpointChoice extends EndpointChoiceCases {}

    @Nested
    class SourceRanges extends SourceRangeCases {}

    @Nested
    class TrafficPolicies extends TrafficPolicyCases {}
}
