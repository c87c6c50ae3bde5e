package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Shell;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A kernel that lacks an extension. Only a guest's modules are ours to unload, so elsewhere a spy refuses. */
@Tag("ipvs")
@Tag("slow")
class MissingModuleIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final boolean IN_GUEST = System.getenv("LAB_GUEST") != null;

    private final Network net = lab.net;
    private final RestoreSpy spy = new RestoreSpy(lab.variant);

    @Test
    void everyServiceThatNeedsItIsSetAsideUntilItIsLoaded() {
        List<LabService> sticky = Stream.generate(() -> lab.cluster
                        .service("sticky")
                        .with(spec -> spec.setSessionAffinity("ClientIP"))
                        .backedBy(net.remoteA))
                .limit(5)
                .toList();
        try {
            setLoaded(false);
            lab.launch(spy.watching(lab.variant.inMode("iptables").command(lab.withKubeconfig())));
            lab.settle();

            assertThat(lab.metric("nodeplane_services_set_aside")).isEqualTo(2 * sticky.size());
            await().untilAsserted(
                            () -> assertThat(lab.eventsAbout(sticky.getFirst().name()))
                                    .anyMatch(event -> event.contains("need the module xt_recent")));
        } finally {
            setLoaded(true);
        }
        sticky.forEach(service -> lab.expect(net.localA, service.clusterIp(), net.remoteA));
    }

    @Test
    @EnabledIfEnvironmentVariable(
            named = "LAB_GUEST",
            matches = ".+",
            disabledReason = "only a guest's modules are ours to unload")
    void ipvsModeServesExternalAddressesWithoutNetmap() {
        var first = lab.cluster.service("first").exposed().backedBy(net.remoteA);
        try {
            setLoadedInGuest("xt_NETMAP", false);
            lab.startProxy(lab.variant.inMode("ipvs"));
            var second = lab.cluster.service("second").exposed().backedBy(net.remoteB);

            for (boolean v6 : List.of(false, true)) {
                lab.expect(net.outsider, first.externalIp(v6), net.remoteA);
                lab.expect(net.localA, second.loadBalancerIp(v6), net.remoteB);
            }
            assertThat(lab.proxy.log()).doesNotContain("sync failed");

            second.delete();
            await().untilAsserted(() -> assertThat(lab.rules())
                    .noneMatch(rule -> rule.contains(second.externalIp(false).ip() + "/")));
        } finally {
            lab.cleanUp();
            setLoadedInGuest("xt_NETMAP", true);
        }
    }

    private static void setLoadedInGuest(String module, boolean loaded) {
        // An earlier test's namespace takes a moment to let go of the module.
        await().untilAsserted(() -> assertThat(Shell.attempt(List.of(loaded ? "modprobe" : "rmmod", module), "")
                        .status())
                .isZero());
    }

    private void setLoaded(boolean loaded) {
        if (IN_GUEST) {
            setLoadedInGuest("xt_recent", loaded);
        } else if (loaded) {
            spy.mendRestores();
        } else {
            spy.refuseRulesWith("-m recent");
        }
    }
}
