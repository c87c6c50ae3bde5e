package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Calico, Flannel and the portmap plugin share the node through a switch of mode and a cleanup. */
@Tag("ipvs")
@Tag("slow")
class NeighboursIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    @Test
    void theirRulesAndTheirPlacesAroundOurHooksStayTheSame() {
        var web = lab.cluster.service("web").exposed().backedBy(lab.net.remoteA);
        lab.startProxy(lab.variant.inMode("iptables"));
        Neighbours.moveIn(lab);
        List<String> before = outline();

        for (String mode : List.of("ipvs", "iptables")) {
            lab.startProxy(lab.variant.inMode(mode));
            await().untilAsserted(() -> assertThat(outline()).as(mode).isEqualTo(before));
            lab.expect(lab.net.stranger, web.externalIp(true), lab.net.remoteA);
        }

        lab.cleanUp();
        assertThat(lab.rules().stream().filter(Neighbours::owns))
                .containsExactlyElementsOf(
                        before.stream().filter(Neighbours::owns).toList());
    }

    /** Their rules, and a mark for each run of our hooks. */
    private static List<String> outline() {
        List<String> outline = new ArrayList<>();
        for (String rule : lab.rules()) {
            String ours = rule.replaceFirst("^(iptables \\w+ -A [A-Z]+) .*--comment \"kube.*", "$1 ours");
            if (Neighbours.owns(rule)) {
                outline.add(rule);
            } else if (!ours.equals(rule)
                    && (outline.isEmpty() || !outline.getLast().equals(ours))) {
                outline.add(ours);
            }
        }
        return outline;
    }
}
