package io.nodeplane.conntrack;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.junit.jupiter.api.Test;

class UdpCleanerTest {
    private static final InetSocketAddress DNS = at("10.96.0.10", 53);
    private static final InetSocketAddress NODE_PORT = at("0.0.0.0", 30053);
    private static final InetSocketAddress POD_A = at("10.244.0.1", 5353);
    private static final InetSocketAddress POD_B = at("10.244.0.2", 5353);

    private final List<UdpFlow> flows = new ArrayList<>();
    private Runnable duringDump = () -> {};
    private final UdpCleaner cleaner = new UdpCleaner(
            this::deleteIf, NODE_PORT.getAddress(), () -> Set.of(InetAddress.ofLiteral("192.168.0.1")), (_, _) -> {});

    @Test
    void onlyFlowsToServingBackendsSurvive() throws IOException {
        UdpFlow serving = flow(DNS, POD_A);
        UdpFlow unrelated = flow(at("10.96.0.11", 53), POD_B);
        flow(DNS, POD_B);
        flow(DNS, DNS);

        cleaner.keepOnly(DNS, Set.of(POD_A));
        cleaner.pass();

        assertThat(flows).containsExactly(serving, unrelated);
    }

    @Test
    void aNodePortIsThatPortOnThisNodeOnly() throws IOException {
        UdpFlow elsewhere = flow(at("192.168.0.2", 30053), at("192.168.0.2", 30053));
        flow(at("192.168.0.1", 30053), POD_B);
        flow(at("127.0.0.1", 30053), POD_B);

        cleaner.keepOnly(NODE_PORT, Set.of());
        cleaner.pass();

        assertThat(flows).containsExactly(elsewhere);
    }

    @Test
    void aNodePortLeavesAloneAnExternalIpWithItsNumber() throws IOException {
        UdpFlow external = flow(at("192.168.0.1", 30053), POD_A);
        cleaner.keepOnly(external.destination(), Set.of(POD_A));
        cleaner.pass();

        cleaner.keepOnly(NODE_PORT, Set.of(POD_B));
        cleaner.pass();

        assertThat(flows).containsExactly(external);
    }

    @Test
    void aRetiredFrontendKeepsTheFlowsOfItsNextOwner() throws IOException {
        UdpFlow direct = flow(DNS, DNS);
        flow(DNS, POD_A);

        cleaner.retire(DNS);
        cleaner.pass();

        assertThat(flows).containsExactly(direct);
    }

    @Test
    void aBackendAddedDuringTheDumpKeepsItsFlows() throws IOException {
        cleaner.keepOnly(DNS, Set.of(POD_A));
        duringDump = () -> {
            cleaner.spare(DNS, Set.of(POD_A, POD_B));
            flow(DNS, POD_B);
        };

        cleaner.pass();

        assertThat(flows).hasSize(1);
    }

    @Test
    void aFrontendNamedDuringTheDumpGetsAnotherPass() throws IOException {
        cleaner.keepOnly(DNS, Set.of(POD_A));
        duringDump = () -> cleaner.keepOnly(DNS, Set.of(POD_A));
        cleaner.pass();
        duringDump = () -> {};
        flow(DNS, POD_B);

        cleaner.pass();

        assertThat(flows).isEmpty();
    }

    @Test
    void aFailedPassLeavesTheWorkPending() throws IOException {
        flow(DNS, POD_B);
        cleaner.keepOnly(DNS, Set.of(POD_A));
        duringDump = () -> {
            throw new UncheckedIOException(new IOException("overrun"));
        };
        assertThatThrownBy(cleaner::pass).hasMessageContaining("overrun");
        duringDump = () -> {};

        cleaner.pass();

        assertThat(flows).isEmpty();
    }

    private int deleteIf(Predicate<UdpFlow> stale) {
        duringDump.run();
        int before = flows.size();
        flows.removeIf(stale);
        return before - flows.size();
    }

    private UdpFlow flow(InetSocketAddress destination, InetSocketAddress backend) {
        flows.add(new UdpFlow(at("10.244.9.9", 40000), destination, backend, 0, flows.size()));
        return flows.getLast();
    }

    private static InetSocketAddress at(String address, int port) {
        return new InetSocketAddress(InetAddress.ofLiteral(address), port);
    }
}
