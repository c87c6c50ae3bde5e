package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Namespace;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A table with too many elements for one transaction. */
@Tag("nftables")
class NftablesLoadIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final List<LargeService> SERVICES = IntStream.rangeClosed(1, 3)
            .mapToObj(number -> new LargeService("large-" + number, Address.tcp("10.96.202." + number, 80), "", 5500))
            .toList();

    private static SavedObjects objects;
    private static List<String> writtenByAChange;

    private final Namespace node = lab.net.node.namespace();

    @BeforeAll
    static void startProxy() {
        objects = new SavedObjects(lab);
        objects.save(SERVICES.stream().map(LargeService::file).toArray(FileService[]::new));
        writtenByAChange = lab.rules();
    }

    @AfterEach
    void allAnswerAndNoSyncFailed() {
        try (var _ = LargeService.serve(lab.net)) {
            assertThat(SERVICES)
                    .extracting(service -> lab.net
                            .localA
                            .connect(service.clusterIp(), Lab.PATIENCE)
                            .label())
                    .containsOnly("crowd");
        }
        assertThat(lab.rules().equals(writtenByAChange))
                .as("the table is as it was")
                .isTrue();
        assertThat(lab.proxy.log()).doesNotContain("sync failed");
    }

    @Test
    void aFlushIsRepaired() {
        lab.expectRepair(() -> node.run("nft", "flush ruleset"), lab::rules, Duration.ofSeconds(20));
    }

    @Test
    void aStartReplacesWhatALoadThatWasCutShortHasLeft() {
        lab.proxy.kill();
        node.run(
                "nft",
                "flush ruleset; add table ip kube-proxy; add set ip kube-proxy np-cluster-ips { type ipv4_addr; elements = { 10.96.202.9 }; }");

        objects.restart();

        assertThat(node.run("nft", "list set ip kube-proxy np-cluster-ips")).doesNotContain("10.96.202.9");
    }
}
