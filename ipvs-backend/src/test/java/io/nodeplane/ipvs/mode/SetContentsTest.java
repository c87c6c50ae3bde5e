package io.nodeplane.ipvs.mode;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.netlink.NetlinkException;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class SetContentsTest {
    private static final int CAPACITY = 65_536;

    @Test
    void whatDoesNotFitIntoKubeProxysSetGoesToTheOverflowAndIsFoundThereAfterARestart() throws NetlinkException {
        ModelKernel kernel = new ModelKernel(IpFamily.IPV4);
        SetContents sets = new SetContents(kernel.connect().sets(), IpFamily.IPV4);
        sets.createMissingSets();

        sets.add(IntStream.range(0, CAPACITY + 2)
                .mapToObj(SetContentsTest::address)
                .toList());
        assertThat(kernel.sets.entries("KUBE-IPVS-IPS")).hasSize(CAPACITY);
        assertThat(kernel.sets.entries("KUBE-NP-MORE-IPS")).containsExactly("10.97.0.0", "10.97.0.1");

        SetContents restarted = new SetContents(kernel.connect().sets(), IpFamily.IPV4);
        restarted.remove(List.of(address(0), address(CAPACITY)));
        restarted.add(List.of(address(CAPACITY + 2), address(CAPACITY + 3)));
        assertThat(kernel.sets.entries("KUBE-IPVS-IPS")).hasSize(CAPACITY);
        assertThat(kernel.sets.entries("KUBE-NP-MORE-IPS")).containsExactly("10.97.0.1", "10.97.0.3");
        assertThat(restarted.findWrongSize(true)).isEmpty();
    }

    private static ProxySetEntry address(int number) {
        return ProxySetEntry.ofAddress(new IpAddress(IpFamily.IPV4, 0, 0x0a60_0000L + number));
    }
}
