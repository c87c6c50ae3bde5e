package io.nodeplane.it;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Outcome;
import io.nodeplane.lab.Responder;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** In iptables mode, a Service of any size is cheap to change, or is set aside. It never holds up another for long. */
@Tag("iptables")
class LargeServicesIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final String SET_ASIDE = "nodeplane_services_set_aside";
    private static final RestoreSpy spy = new RestoreSpy(lab.variant);

    private static SavedObjects objects;

    private final Network net = lab.net;
    private final Responder crowd = LargeService.serve(net);

    @BeforeAll
    static void startProxy() {
        objects = new SavedObjects(lab, spy::watching);
    }

    @AfterEach
    void stopTheCrowd() {
        crowd.close();
    }

    @Test
    @Tag("slow")
    void twentyThousandEndpointsUnderALocalPolicyNeedNoChainEachAndAChangeRewritesFewRules() {
        var big = new LargeService("big", Address.tcp("10.96.202.1", 80), LargeService.EXTERNAL_LOCAL, 20_000);
        objects.save(big.file());

        List<String> rules = lab.rules();
        assertThat(rules.stream().filter(rule -> rule.matches(".*DNAT.*:" + LargeService.POD_PORT)))
                .hasSize(20_000);
        assertThat(rules).noneMatch(rule -> rule.contains("KUBE-SEP-"));
        Address nodePort = Address.tcp(net.node.v4(), big.nodePort());
        assertThat(net.localA.connect(nodePort, Lab.PATIENCE))
                .isEqualTo(new Outcome.Reached("crowd", net.localA.address(false)));
        assertThat(net.outsider.connect(nodePort)).isEqualTo(Outcome.SILENCE);

        spy.take();
        objects.save(big.withEndpoints(19_999).file());
        assertThat(spy.take().lines().count()).isBetween(2L, 400L);
        assertThat(lab.proxy.log()).doesNotContain("Repaired");
    }

    @Test
    void affinityHoldsWhileAServiceGrowsIntoGroupsAndAChangeRewritesFewRules() {
        var sticky = new LargeService("sticky", Address.tcp("10.96.202.2", 80), LargeService.AFFINITY, 100);
        objects.save(sticky.file());
        assertThat(net.localA.survey(sticky.clusterIp())).containsExactly("crowd");

        objects.save(sticky.withEndpoints(1000).file());
        assertThat(net.localA.survey(sticky.clusterIp())).containsExactly("crowd");

        assertThat(endpointsReachedThrough(sticky.clusterIp())).hasSize(1);
        spy.take();
        objects.save(sticky.withEndpoints(1001).file());
        assertThat(spy.take().lines().count()).isBetween(2L, 400L);
    }

    @Test
    void pastTheLimitForAffinityAServiceKeepsItsLastRulesEvenAcrossARestart() {
        var sticky = new LargeService("limit", Address.tcp("10.96.202.3", 80), LargeService.AFFINITY, 200);
        objects.save(sticky.file());

        objects.save(sticky.withEndpoints(20_000).file());

        assertThat(lab.metric(SET_ASIDE)).isOne();
        assertThat(lab.proxy.log()).contains("its ports have 20000 endpoints with session affinity");
        List<String> before = lab.rules();
        objects.restart();
        assertThat(lab.rules()).isEqualTo(before);
        assertThat(net.localA.survey(sticky.clusterIp())).containsExactly("crowd");

        objects.save(sticky.withEndpoints(300).file());
        lab.expectMetric(SET_ASIDE, 0);
    }

    @Test
    void pastTheLimitForEndpointsWithoutANodeAServiceKeepsItsLastRules() {
        var unplaced = new LargeService("unplaced", Address.tcp("10.96.202.6", 80), "", 200);
        objects.save(unplaced.fileWithoutNodeNames());

        objects.save(unplaced.withEndpoints(25_001).fileWithoutNodeNames());

        assertThat(lab.metric(SET_ASIDE)).isOne();
        assertThat(lab.proxy.log()).contains("its ports have 25001 endpoints on this node or without a nodeName");
        assertThat(net.localA.survey(unplaced.clusterIp())).containsExactly("crowd");

        objects.save(unplaced.fileWithoutNodeNames());
        lab.expectMetric(SET_ASIDE, 0);
    }

    @Test
    @Tag("slow")
    void aServiceWhoseRestoreHangsIsSetAsideAfterOneSync() {
        Address slow = Address.tcp("10.96.202.4", 80);
        Address other = Address.tcp("10.96.202.5", 80);
        objects.save(
                FileService.plain("slow", slow).backedBy(net.remoteA),
                FileService.plain("other", other).backedBy(net.remoteA));
        spy.hangOnRulesWith(net.localB.v4());

        objects.write(FileService.plain("slow", slow).backedBy(net.localB).text()
                + FileService.plain("other", other).backedBy(net.remoteB).text());

        await().atMost(Lab.PATIENCE.multipliedBy(2)).until(() -> lab.metric(SET_ASIDE) == 1);
        lab.expect(net.localA, other, net.remoteB);
        assertThat(net.localA.survey(slow)).containsExactly("remoteA");
        assertThat(lab.proxy.log().lines().filter(line -> line.contains("sync failed")))
                .hasSize(1);

        spy.mendRestores();
        await().atMost(Lab.PATIENCE.multipliedBy(3)).until(() -> lab.metric(SET_ASIDE) == 0);
        lab.expect(net.localA, slow, net.localB);
    }

    private Set<String> endpointsReachedThrough(Address frontend) {
        return Pattern.compile("src=(10\\.244\\.1[2-9]\\d\\.\\d+)")
                .matcher(net.node.namespace().run("conntrack", "-L", "--orig-dst", frontend.ip()))
                .results()
                .map(match -> match.group(1))
                .collect(toSet());
    }
}
